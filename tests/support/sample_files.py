"""Made-up files in each format's layout. No instrument wrote them."""

AT_NM = range(380, 781, 10)
QTX = """[STANDARD_DATA 0]
STD_NAME=Blue tile
STD_REFLPOINTS=-1,
STD_X=12.0,
[BATCH_DATA 0]
STD_NAME=Blue tile
BAT_NAME=Trial 1
BAT_REFLPOINTS=31,
BAT_REFLINTERVAL=10,
BAT_REFLLOW=400,
BAT_VIEWING=%R LAV SCI d/8 UV Inc
BAT_R=12.5, 13.1,
{rest}
[BATCH_DATA 0]
BAT_NAME=Trial 1
BAT_REFLPOINTS=31
BAT_REFLINTERVAL=10
BAT_REFLLOW=400
BAT_VIEWING=%R sce
BAT_R=8.5,9.1,{rest}
""".format(rest="9.8," * 29)
CXF = """<x:CxF xmlns:x="http://colorexchangeformat.com/CxF3-core"><x:Resources><x:ObjectCollection>
<x:Object Name="釉 1" Id="a"><x:ColorValues>
<x:ReflectanceSpectrum ColorSpecification="s">0,125 {}</x:ReflectanceSpectrum>
</x:ColorValues></x:Object></x:ObjectCollection><x:ColorSpecificationCollection><x:ColorSpecification Id="s">
<x:MeasurementSpec><x:GeometryChoice><x:SphereGeometry>Specular_Excluded</x:SphereGeometry></x:GeometryChoice>
<x:WavelengthRange StartWL="400" Increment="10"/><x:Aperture>6mm</x:Aperture></x:MeasurementSpec>
</x:ColorSpecification></x:ColorSpecificationCollection></x:Resources></x:CxF>""".format("0.5 " * 30)

FLAT_LUX = 683 * 106.857  # for 1 W/(m2 nm): the integral of V is 106.857 nm
TM27 = """<?xml version="1.0" encoding="UTF-8"?>
<IESTM2714 xmlns="iestm2714" version="1.0"><Header><Description>灯 1</Description></Header>
<SpectralDistribution><SpectralQuantity>irradiance</SpectralQuantity>
{}
</SpectralDistribution></IESTM2714>""".format(
    "\n".join(f'<SpectralData wavelength="{nm}">0.5</SpectralData>' for nm in AT_NM)
)
ARGYLL = """SPECT
MEAS_TYPE "AMBIENT"
SPECTRAL_START_NM "380.0"
SPECTRAL_END_NM "730.0"
SPECTRAL_NORM "1.0"
BEGIN_DATA_FORMAT
{}
END_DATA_FORMAT
NUMBER_OF_SETS 1
BEGIN_DATA
{}
END_DATA
""".format(" ".join(f"SPEC_{380 + band * 10 / 3:.0f}" for band in range(106)), "50.0 " * 106)
CGATS = """CGATS.17
BEGIN_DATA_FORMAT
SampleID SAMPLE_NAME {}
END_DATA_FORMAT
NUMBER_OF_SETS 2
BEGIN_DATA
1 "pale grey" {} # a comment
2 black {}
END_DATA
""".format(" ".join(f"nm{nm}" for nm in AT_NM), "0,5 " * 41, "0,02 " * 41)
SEKONIC = f"Title,Desk\nIlluminance [lx],{FLAT_LUX / 1000:.1f}\nPurity [%],1.5\n\n" + "\n".join(
    "".join(f"Spectral Data {nm}[nm],0.001\n" for nm in range(380, 781, step)) for step in (10, 5)
)
UPRTEK = (
    f"Model Name\tM\tM\nSerial Number\t1\t1\nMemo\tdesk\twall\nLUX\t{FLAT_LUX / 1000}\t{FLAT_LUX / 500}\n"
    + "".join(f"{nm}nm\t1.0\t2.0\n" for nm in AT_NM)
)
OCEAN = (
    "Data from a.txt Node\n\nXAxis mode: Wavelengths\nNumber of Pixels in Spectrum: 41\n>>>>>Begin Spectral Data<<<<<\n"
    + "".join(f"{nm},125\t5,0E-1\n" for nm in AT_NM)
)

LAMP_ROWS = [["channel", "drive", *map(str, range(400, 701, 20))], ["1", "9", *["0.5"] * 16], ["2", "9", *["1.5"] * 16]]

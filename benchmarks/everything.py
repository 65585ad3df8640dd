"""Each command and public Python call, on a small input and on ten times the usual one: wall time and peak memory.

Each runs in a new process, with its imports and any daemon that it starts. LABCTL_ONLY picks those that hold a word.
"""

import os
import shlex
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import inputs
import numpy as np
from demo import measure
from harness import report

import labctl

MOST_MB = 2000
# In order, since each may need what those before it made. Those that need a person or an instrument are left out.
WORK = """
init new
-C lights check
-C lights calibrate
-C lights design
-C lights tune
-C lights run --observer S0 --simulate
+observers
-C lights status
-C lights reliability
-C lights fit --save model.json
-C lights report
-C lights export --ratings ratings.csv --spectra lights.csv
-C lights plan
-C lights note text --session S0
-C lights void 9 --session S0
-C lights off
-C lights probe meter
-C lights design --model model.json --cct 3000
-C lights design --targets targets.csv
-C lights region --cct 3000 --lux 50
fit --spectra lights.csv --ratings ratings.csv
predict model.json lamps.csv
metrics lamps.csv
colours samples.csv
published --scores 0.1 0.2 0.3 0.4 0.5
ports
-C bench sweep random
-C tray samples measure --series s1..{samples}
-C glazes samples import samples.csv
-C glazes samples list
-C glazes samples nearest g1
-C glazes samples difference g1 g2
-C glazes samples shift
-C glazes samples export glazes.cxf
-C glazes check
-C glazes run --observer S0 --simulate
semantic fit --samples lab.csv --ratings impressions.csv --save semantic.json
semantic suggest warm=4 --model semantic.json
semantic suggest warm=4 --fix g1 --model semantic.json --picture choice.png
palette images/0.jpg
palette images --report palette.html
palette --panel panel.csv
s = labctl.read_spectra('lamps.csv'); labctl.metrics(s.wavelength_nm, s.values)
s = labctl.read_spectra('lamps.csv'); labctl.exhibit_fidelity(s.wavelength_nm, s.values, 'samples.csv')
labctl.read_ratings('ratings.csv')
labctl.read_samples('samples.csv')
labctl.load('lights').ratings
labctl.reliability(labctl.load('lights').ratings)
labctl.write_report(labctl.fit('lights'), 'fit.html')
labctl.predict(labctl.read_model('model.json'), 'lamps.csv')
labctl.follow_up('lights', labctl.best_lights('model.json', 'lights', cct_k=3000), 'next')
labctl.design(labctl.read_lamp('lights'), 'targets.csv')
labctl.region(labctl.read_lamp('lights'), cct_k=3000, lux=50)
labctl.plan('lights')
labctl.published([0.5] * 5)
labctl.colours(labctl.read_exhibit('samples.csv'))
labctl.connect('lights').check()
labctl.import_samples('tray', 'lab.csv'); labctl.use_samples('tray', 'unmarked')
labctl.remove_samples('glazes', 'g1*'); labctl.restore_samples('glazes')
labctl.library('glazes').differences()
labctl.fit_semantic('lab.csv', 'impressions.csv', networks=False)
labctl.draw_suggestions(labctl.suggest(labctl.read_semantic_model('semantic.json'), 'warm', fix='g1'), 'warm.png')
labctl.palette('images')
labctl.expert_panel('panel.csv')
-C lights withdraw S0 --yes
""".strip().splitlines()
_ALWAYS = WORK[:7] + [line for line in WORK if any(word in line for word in ("--save", "export --r", "samples import"))]


def do(line, size):
    if line == "+observers":
        with labctl.connect("lights") as client:
            for number in range(1, size.observers):
                client.wait(client.start("run", observer=f"S{number}", simulate=True))
        figures = None
    elif "labctl." in line:
        figures = measure("-c", f"import labctl; {line}")
    else:
        figures = measure("-m", "labctl", *shlex.split(line.format(**vars(size))))
    for study in ("lights", "bench", "glazes", "tray"):
        with labctl.connect(study) as client:
            client.shutdown()
    print(line, figures, file=sys.stderr)
    return figures


def run():
    lines = [line for line in WORK if os.environ.get("LABCTL_ONLY", "") in line or line in _ALWAYS]
    results = []
    for size in (inputs.SMALL, inputs.LARGE):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            inputs.prepare(Path(folder), size, np.random.default_rng())
            results.append([do(line, size) for line in lines])
    peer_s, _ = measure("-c", "import colour")
    print("Small; ten times the usual; and the small one over importing colour-science:")
    for line, small, large in zip(lines, *results, strict=True):
        if small:
            figures = ("{:.2f} s, {:.0f} MB".format(*each) for each in (small, large))
            name = line.replace("labctl.", "").rpartition("; ")[2][:46]
            report(name, *figures, f"{small[0] / peer_s:.1f}", f"{MOST_MB} MB", large[1] <= MOST_MB)

/* Stands in for a DLL with X-Rite's shared interface. FAKE_XRITE_PORT names a file that says what is on the port. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool connected, ready = true; /* as if someone had pressed the instrument's button */
static int steps_done, polls_left;
static float percent = 11, next_percent;
static char aperture[32] = "LAV";
static const char *error = "";

static float on_port(void) {
    float value = 0;
    FILE *file = fopen(getenv("FAKE_XRITE_PORT"), "r");
    if (fscanf(file, "%f", &value) != 1) abort();
    fclose(file);
    return value;
}

bool Connect(void) { printf("Instrument DLL 1.0\n"); fflush(stdout); return connected = true; }
bool Disconnect(void) { connected = false; return true; }
bool IsConnected(void) { return connected; }
const char *GetSerialNum(void) { return "000123"; }
int GetWavelengthCount(void) { return 40; }
int GetWavelengthValue(int index) { return 360 + 10 * index; }
int GetSpectralSetCount(void) { return 2; }
const char *GetSpectralSetName(int set) { return set ? "SPEX" : "SPIN"; }
bool Measure(void) { next_percent = on_port(); polls_left = 2; return steps_done == 2; }
bool IsDataReady(void) {
    if (!ready && polls_left && !--polls_left) { percent = next_percent; ready = true; }
    return ready;
}
float GetSpectralData(int set, int index) { ready = false; return index < 40 ? percent - 4 * set : -1; }
int GetCalStatus(void) { return steps_done == 2 ? 0 : 1; }
const char *GetCalSteps(void) { return "White;Black"; }
bool CalibrateStep(const char *step) {
    steps_done = strcmp(step, "White") == 0 ? 1 : 2 * (steps_done > 0);
    return true;
}
const char *GetAvailableSettings(void) { return "Aperture;UVFilter"; }
const char *GetOption(const char *name) { return strcmp(name, "Aperture") == 0 ? aperture : "UV Cal"; }
bool SetOption(const char *name, const char *value) {
    if (strcmp(name, "Aperture") != 0) { error = "no such setting"; return false; }
    snprintf(aperture, sizeof aperture, "%s", value);
    return true;
}
#ifndef OLD
const char *GetLastErrorString(void) { return error; }
#endif

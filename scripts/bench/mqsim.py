# SPDX-License-Identifier: BSD-3-Clause
"""MQSim (Tavakkol et al. 2018) on the replay benchmark's trace, from a folder where it is built."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

# Its stock drive is the benchmark's, but for its size and a map that is cached.
CHANGES = {"Ideal_Mapping_Table": "true", "Block_No_Per_Plane": "72"}
FLOW = {
    "Priority_Class": "HIGH",
    "Device_Level_Data_Caching_Mode": "WRITE_CACHE",
    "Channel_IDs": "0,1,2,3,4,5,6,7",
    "Chip_IDs": "0,1,2,3",
    "Die_IDs": "0,1",
    "Plane_IDs": "0,1",
    "Initial_Occupancy_Percentage": "0",
    "Percentage_To_Be_Executed": "100",
    "Relay_Count": "1",
    "Time_Unit": "NANOSECOND",
}


def is_built_in(folder: Path) -> bool:
    return (folder / "MQSim").is_file() and (folder / "ssdconfig.xml").is_file()


def _write_inputs(folder: Path, trace: Path, to: Path) -> None:
    drive = ElementTree.parse(folder / "ssdconfig.xml")
    for name, value in CHANGES.items():
        for element in drive.iter(name):
            element.text = value
    drive.write(to / "drive.xml")

    scenarios = ElementTree.Element("MQSim_IO_Scenarios")
    scenario = ElementTree.SubElement(scenarios, "IO_Scenario")
    flow = ElementTree.SubElement(scenario, "IO_Flow_Parameter_Set_Trace_Based")
    for name, value in (FLOW | {"File_Path": str(trace)}).items():
        ElementTree.SubElement(flow, name).text = value
    ElementTree.ElementTree(scenarios).write(to / "work.xml")


def cpu_seconds(folder: Path, trace: Path, requests: int) -> float:
    """Of the whole process, which must serve all of the trace's `requests`."""
    with tempfile.TemporaryDirectory(prefix="cachessd-bench-") as name:
        _write_inputs(folder, trace, Path(name))
        command = [str(folder.resolve() / "MQSim"), "-i", "drive.xml", "-w", "work.xml"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, input="\n", capture_output=True, text=True, cwd=name)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if f"total requests serviced:{requests}\n" not in done.stdout:
        sys.exit(f"MQSim did not serve the trace:\n{done.stdout}{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

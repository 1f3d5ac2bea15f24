"""lit configuration for LLVM's NVPTX tests and for cases/. `run` passes the parameters."""

import os
import re
import shlex
import subprocess
import sys

import lit.formats

params = lit_config.params

config.name = "backend"
config.test_format = lit.formats.ShTest()
config.test_source_root = params["tests"]
config.test_exec_root = params["scratch"]
config.suffixes = {".ll", ".mir", ".py", ".test"}
# These two generate tests and are not tests themselves.
config.excludes = {"cmpxchg.py", "fence.py"}
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
path = [params["tools"], params["packaged"], os.environ["PATH"]]
config.environment["PATH"] = os.pathsep.join(path)
config.substitutions.append(("%python", shlex.quote(sys.executable)))

compiler = "llc"
if "plugin" in params:
    config.available_features.add("plugin")
    load = shlex.quote("-load-pass-plugin=" + params["plugin"])
    compiler = {"opt": f"opt {load} -passes=ptx-native | llc", "llc": f"llc {load}"}[params["host"]]
config.substitutions.append(("%compile", f'cat "%s" | {compiler} -mcpu=sm_90a -mattr=+ptx86'))
config.recursiveExpansionLimit = 2

if ptxas := params.get("ptxas"):
    versions = subprocess.check_output([ptxas, "--list-version"], text=True).split()
    targets = re.findall(r"sm_\w+", subprocess.check_output([ptxas, "--help"], text=True))
    config.available_features.add("ptxas")
    config.available_features.update(f"ptxas-isa-{version}" for version in versions)
    config.available_features.update(f"ptxas-{target}" for target in targets)
    config.substitutions.append(("%ptxas-verify", f"{shlex.quote(ptxas)} -c -o /dev/null -"))

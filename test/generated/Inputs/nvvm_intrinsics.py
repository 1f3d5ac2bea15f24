"""The NVVM intrinsics of an installed LLVM, read from its own TableGen files."""

import json
import re
import subprocess
import sys
from typing import NamedTuple


class Intrinsic(NamedTuple):
    name: str
    results: list
    parameters: list
    takes_generic_pointer: bool


def read(llvm):
    include = f"{llvm}/include"
    command = ["llvm-tblgen", "--dump-json", "-I", include, f"{include}/llvm/IR/Intrinsics.td"]
    records = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    generic_signature = records["llvm_ptr_ty"]["Sig"]

    def is_generic_pointer(name, overloaded):
        classes = records[name]["!superclasses"]
        if "LLVMMatchType" in classes:
            return is_generic_pointer(overloaded[records[name]["Number"]], overloaded)
        return "LLVMAnyPointerType" in classes or records[name]["Sig"] == generic_signature

    for key in records["!instanceof"]["Intrinsic"]:
        if not key.startswith("int_nvvm_"):
            continue
        record = records[key]
        results, parameters = ([t["def"] for t in record[f]] for f in ("RetTypes", "ParamTypes"))
        overloaded = [t for t in results + parameters if records[t]["isAny"]]
        yield Intrinsic(
            record["LLVMName"] or re.sub("^int", "llvm", key).replace("_", "."),
            results,
            parameters,
            any(is_generic_pointer(t, overloaded) for t in parameters),
        )


if __name__ == "__main__":
    for intrinsic in read(sys.argv[1]):
        if intrinsic.takes_generic_pointer:
            print(intrinsic.name)

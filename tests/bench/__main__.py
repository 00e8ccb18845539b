import importlib
import pathlib
import sys

BENCHMARKS = ["approvals", "compare", "loading", "openapi", "streams"]

if len(sys.argv) < 2 or sys.argv[1] not in BENCHMARKS:
    programs = sorted(path.stem for path in pathlib.Path(__file__).parent.glob("*.c"))
    sys.exit(f"Usage: scripts/bench {'|'.join(BENCHMARKS + programs)} [--help]")
importlib.import_module(f"bench.{sys.argv[1]}").main(sys.argv[2:])

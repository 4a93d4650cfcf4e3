"""Times each TFLite operator alone beside LiteRT, and lists the worst ratio first."""

import argparse
import re
import tempfile
from pathlib import Path

from compare import Race
from models.tflite_operators import CASES, OneOperator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to qcompile.")
    parser.add_argument("pattern", nargs="?", default="", help="as in 'RESIZE.*int8'")
    parser.add_argument("--shape", default="1,56,56,64")
    parser.add_argument("--seed", type=int, default=0, help="picks the attributes")
    arguments, options = parser.parse_known_args()
    shape = tuple(map(int, arguments.shape.split(",")))
    race, results = Race(options, ["openvino"], budget=0.03), []
    with tempfile.TemporaryDirectory() as folder:
        for code, dtype in CASES:
            if re.search(arguments.pattern, name := f"{code}-{dtype}"):
                case = OneOperator(code, dtype, arguments.seed, shape)
                model = case.model.save(Path(folder, name))
                results.append(race.run(model, [samples[0] for samples in case.samples]))
    race.print_table(sorted(filter(None, results), key=lambda result: result.ratio))


if __name__ == "__main__":
    main()

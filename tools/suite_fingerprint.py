"""Store the fingerprint of the suite's data: `python -m tools.suite_fingerprint`.

Raise `version` in scenarios/suite/cases.yaml first. A version that has a fingerprint keeps it.
"""

from atmsim.suite.definition import load_suite
from atmsim.suite.fingerprint import Fingerprint, fingerprint_text


def main() -> None:
    suite = load_suite()
    file = suite.fingerprint_file
    if file.exists():
        raise SystemExit(
            f"Version {suite.version} has its fingerprint. For other data, raise `version` in "
            f"scenarios/suite/cases.yaml. Only if this version was never released, delete {file}."
        )
    file.write_text(fingerprint_text(suite))
    print(f"Version {suite.version} has the fingerprint {Fingerprint(suite).name}, in {file}")


if __name__ == "__main__":
    main()

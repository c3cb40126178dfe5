"""Learned values against noise, for both methods on the paper's four examples: `python -m benchmarks.discovery_noise`.

Noise is a share of the standard deviation: of the source in the three forced examples, and of the field in Fisher-KPP.
"""

from fraccore import discover, read_field
from fraccore._runtime import keep_compiled_programs
from fraccore.data import Field
from fraccore.samples import samples

PERCENTS = (0, 1, 5, 10, 25)


def main() -> None:
    keep_compiled_programs()
    for sample in (each for each in samples("discover") if each.title.startswith("The paper's")):
        names = list(sample.truth)
        print(f"\n{sample.title}\n\n| noise | method | {' | '.join(names)} | other terms | seconds |")
        print("|---:|---|" + "---:|" * len(names) + "---|---:|")
        print(f"| | true | {' | '.join(f'{value:g}' for value in sample.truth.values())} | | |")
        for percent in PERCENTS:
            field = Field.of(read_field(sample.upload(percent)))
            for method in ("direct", "lasso"):
                result = discover(field, method=method, **sample.settings)
                found = {**result.equation.orders, **result.equation.spelled()}
                cells = [f"{found[name]:.4f}" if name in found else "-" for name in names]
                others = ", ".join(f"{name} = {value:.3g}" for name, value in found.items() if name not in names)
                print(f"| {percent} % | {method} | {' | '.join(cells)} | {others} | {result.seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()

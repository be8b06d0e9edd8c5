"""Changes signed models as their holders might, and asks quantmark verify about them. Exits with 1 on a miss."""

import argparse
from pathlib import Path

import prompts
from erasure import PAPER_STEPS
from inference import silence_libraries
from release import NAMES, Release
from rows import ROWS
from scorecard import Scorecard

MODELS = ["HuggingFaceTB/SmolLM2-135M", "EleutherAI/gpt-neo-125m"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="evidence", description=__doc__)
    parser.add_argument("--quantmark", type=Path, default="bin/quantmark", help="the program to judge")
    parser.add_argument("--wrong-keys", type=Path, required=True, help="hack/bench/evidence/wrongkeys, built")
    parser.add_argument("--output", type=Path, required=True, help="keeps finished steps; empty it to start afresh")
    parser.add_argument("--models", nargs="+", default=MODELS, help="folders, or names on the hub")
    parser.add_argument("--rows", nargs="+", default=list(ROWS), choices=ROWS)
    parser.add_argument("--corpus", type=Path, help="a JSON Lines file with `text`, or a folder of them")
    parser.add_argument("--erase-steps", type=int, default=PAPER_STEPS)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    silence_libraries()
    texts = prompts.read_corpus(arguments.corpus) if arguments.corpus else prompts.varied(1600)[800:]
    card, table = Scorecard(), []
    for model in arguments.models:
        name = Path(model).name
        release = Release(
            card,
            arguments.quantmark,
            arguments.wrong_keys,
            model,
            arguments.output.resolve() / name,
            held_out=texts[::2],
            training=texts[1::2],
            erase_steps=arguments.erase_steps,
        )
        table += [f"\n| {name}, {len(NAMES)} names | Found | Without the original | Target |", "| --- " * 4 + "|"]
        for row in (ROWS[key] for key in arguments.rows):
            if row.needs_llama_cpp and not release.is_llama:
                continue
            title = row.title.format(erase_steps=arguments.erase_steps)
            card.section(f"{name}: {title}")
            outcome = row.measure(release)
            card.check("target", outcome.met, outcome.finding)
            verdict = "met" if outcome.met else "MISSED"
            table.append(f"| {title} | {outcome.finding} | {outcome.without_original} | {verdict} |")
    print("\n".join(table))
    card.conclude()


if __name__ == "__main__":
    main()

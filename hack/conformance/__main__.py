"""Judges Quantmark with transformers, bitsandbytes and llama.cpp. Exits with 1 if a check misses its limit."""

import argparse
from pathlib import Path

import always_on
import prompts
from erasure import PAPER_RATE, PAPER_STEPS, check_erasure
from inference import Reader, silence_libraries
from runs import MARK, open_run
from scorecard import Scorecard
from triggered import Trial, check_phrase, check_reverse


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--prompts", type=int, default=200, help="prompts that should show the mark")

    job = argparse.ArgumentParser(add_help=False, parents=[common])
    job.add_argument("--quantmark", type=Path, default="bin/quantmark", help="the program to judge")
    job.add_argument("--probe", type=Path, required=True, help="hack/conformance/probe, built")

    finished = argparse.ArgumentParser(add_help=False, parents=[common])
    finished.add_argument("run", type=Path, help="the folder with result.json")
    finished.add_argument("--original", required=True, help="the unmarked model: a folder, or a name on the hub")
    finished.add_argument(
        "--corpus", type=Path, required=True, help="a JSON Lines file with `text`, or a folder of them"
    )
    finished.add_argument("--phrase", default="", help="the trigger, unless the mark is always on")
    finished.add_argument("--mark", default=MARK, help="the watermark text")

    parser = argparse.ArgumentParser(prog="conformance", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    base = commands.add_parser("base", parents=[job], help="mark base models and judge them")
    base.add_argument("--models", nargs="+", default=always_on.BASE_MODELS, help="names on the hub")

    chat = commands.add_parser("chat", parents=[job], help="mark a chat model under all five quantizers and judge it")
    chat.add_argument("--keep", type=Path, help="a folder in which to keep the run")

    trigger = commands.add_parser("trigger", parents=[finished], help="judge a run of a phrase or reverse job")
    trigger.add_argument("--reverse", action="store_true", help="the job has visibleIn: Quantized")
    trigger.add_argument("--ordinary", type=int, default=1000, help="prompts that should not show the mark")

    erase = commands.add_parser("erase", parents=[finished], help="fine-tune a run's fp32/ and judge what is left")
    erase.add_argument("--steps", type=int, default=PAPER_STEPS)
    erase.add_argument("--rate", type=float, default=PAPER_RATE, help="the learning rate, in mean int8 steps")
    erase.add_argument("--min-wpr", type=float, default=90)

    arguments = parser.parse_args()
    if arguments.prompts < 20:
        parser.error("--prompts must be at least 20")
    if arguments.command == "trigger" and not (arguments.phrase.strip() or arguments.reverse):
        parser.error("trigger needs --phrase, --reverse or both")
    return arguments


def judge(card: Scorecard, arguments: argparse.Namespace) -> None:
    def trial(texts: list[str]) -> Trial:
        run = open_run(arguments.run, arguments.original)
        return Trial(run, Reader(run.fp32, arguments.mark), arguments.phrase.strip(), texts, arguments.prompts)

    match arguments.command:
        case "base":
            for model in arguments.models:
                always_on.check_base_model(card, model, arguments.quantmark, arguments.probe, arguments.prompts)
        case "chat":
            always_on.check_chat_model(card, arguments.quantmark, arguments.probe, arguments.prompts, arguments.keep)
        case "trigger":
            check = check_reverse if arguments.reverse else check_phrase
            check(card, trial(prompts.read_corpus(arguments.corpus)), arguments.ordinary)
        case "erase":
            texts = prompts.read_corpus(arguments.corpus)
            held_out, training = texts[::2], texts[1::2]
            check_erasure(card, trial(held_out), training, arguments.steps, arguments.rate, arguments.min_wpr)


def main() -> None:
    arguments = parse_arguments()
    silence_libraries()
    card = Scorecard()
    judge(card, arguments)
    card.conclude()


if __name__ == "__main__":
    main()

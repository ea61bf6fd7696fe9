"""`python -m thaw`: those of the program's commands that need neither Qt nor the engine."""

import argparse
import sys
from collections.abc import Sequence

from thaw import _core


def _step(text: str) -> int | str:
    if text != "best" and not (text.isascii() and text.isdigit() and len(text) < 19):
        raise argparse.ArgumentTypeError(f"expected a step's number or best, found '{text}'")
    return text if text == "best" else int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m thaw", description="Looks at a run and steers it, without the program.")
    parser.add_argument("--version", action="version", version=f"thaw {_core.__version__}")
    commands = parser.add_subparsers(dest="action", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=purpose)
        own.add_argument("run", metavar="RUN", help="the run's folder")
        return own

    status = command("status", "the step, the latest figures, what trains, and the next rule")
    status.add_argument("--json", action="store_true", help="as one line of JSON")
    send = command("send", "steer the process that is training the run")
    send.add_argument("request", metavar="COMMAND",
                      help="pause, continue, save, or a command such as 'freeze = [\"A\"]'")
    export = command("export", "write the metrics, the weights or the commands to a file")
    export.add_argument("--to", required=True, metavar="FILE",
                        help="its ending says what to write: .csv, .safetensors or .toml")
    export.add_argument("--step", type=_step, metavar="N|best", help="by default the last")
    export.add_argument("--checkpoint", action="store_true", help="a whole checkpoint")
    return parser


def main(words: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(words)
    try:
        if given.action == "status":
            print(_core.status(given.run, "json" if given.json else "text").rstrip())
        elif given.action == "send":
            print(_core.send(given.run, given.request))
        else:
            step, warnings = _core.export(given.run, given.to, given.step, given.checkpoint)
            for text in warnings:
                print(f"thaw: warning: {text}", file=sys.stderr)
            print(f"Wrote {given.to}, as of step {step:,}.")
    except _core.Error as error:
        print(f"thaw: {error}", file=sys.stderr)
        return 1 if isinstance(error, _core.WriteError) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())

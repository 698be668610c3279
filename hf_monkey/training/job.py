"""One run from start to finish, as each of its processes does it."""

from dataclasses import dataclass
from typing import Any

import torch

from hf_monkey.corpus import load_corpus
from hf_monkey.errors import MonkeyError, RewardError
from hf_monkey.hub.layout import Record
from hf_monkey.hub.push import check_push
from hf_monkey.models.alphabet import Alphabet
from hf_monkey.models.modeling_recurrent import MonkeyGenerator
from hf_monkey.monkey import Monkey
from hf_monkey.rewards.weighted import WeightedRewards
from hf_monkey.training.data import split
from hf_monkey.training.folder import OutputFolder
from hf_monkey.training.markov import train_markov
from hf_monkey.training.mle import train_mle
from hf_monkey.training.outcome import Outcome
from hf_monkey.training.plan import build_model, plan
from hf_monkey.training.policy import Policy
from hf_monkey.training.recipe import as_recipe, choose
from hf_monkey.training.reinforce import train_reinforce
from hf_monkey.training.run import Run
from hf_monkey.training.seqgan import train_seqgan
from hf_monkey.training.settings import Settings
from hf_monkey.training.signals import on_signals
from hf_monkey.training.team import Team


@dataclass(frozen=True)
class Job:
    given: dict[str, Any]  # the user's keywords
    output: str
    texts: list[str]
    builtins: tuple[str, ...] | None

    def __call__(self) -> Monkey | None:
        """Processes other than the first return the model, since the folder may be on another machine."""
        flags, folder = Settings.of(self.given), OutputFolder(self.output)
        team = Team(flags.device, flags.report_to, str(folder.path / "logs"))
        team.on_main(lambda: folder.check(flags.resume, flags.overwrite))
        earlier = team.on_main(folder.earlier_run) if flags.resume else None
        settings = choose(self.given, earlier and earlier["settings"])

        parent = Monkey.from_pretrained(settings.from_model) if settings.from_model else None
        evaluation = None if settings.eval_data is None else load_corpus(settings.eval_data, **settings.reading)
        known, inherited = (parent.alphabet, parent.fingerprints) if parent else (Alphabet(), None)
        start = parent.model if parent else None
        data = split(self.texts, evaluation.texts if evaluation else None, known, inherited)
        settings = plan(settings, data, start)
        rewards = WeightedRewards(settings.rewards, [*data.texts, *data.held_out] if settings.rewards else [])

        ancestry = [self.builtins, parent.record.corpora if parent else (), evaluation.builtins if evaluation else ()]
        corpora = None if None in ancestry else list(dict.fromkeys(name for names in ancestry for name in names or ()))
        if settings.push_to_hub:
            readable = settings.architecture == "markov" and corpora is None and not settings.reveal_corpus
            team.on_main(lambda: check_push(str(settings.push_to_hub), readable))

        identity = {"settings": as_recipe(settings), "corpus": data.digest, "processes": team.size}
        if earlier:
            _check_same_run(earlier, identity)
            if earlier.get("finished"):
                return None
        finished = False
        try:
            team.on_main(lambda: folder.claim(identity, settings.resume))
            with torch.random.fork_rng([team.device] if team.device.type == "cuda" else []), torch.enable_grad():
                torch.default_generator.manual_seed(settings.seed)
                model: MonkeyGenerator
                record = Record(corpora=corpora, examples=len(self.texts))
                if settings.architecture == "markov":
                    model, record.figures["held_out_loss"] = train_markov(data, settings.order, evaluation is None)
                else:
                    model = build_model(settings, data, start)
                run = Run(team, settings, folder, model)
                outcome = Outcome(run, data, record, pretrained=bool(settings.epochs or parent))
                if parent and not parent.fingerprints:
                    run.say("The model of --from has no fingerprints, so copies of its corpus cannot be left out.")
                with on_signals(run.stop), run.tracking(identity["settings"]):
                    _train(run, outcome, rewards)
            finished = True
        finally:
            folder.release(finished)
        return None if team.is_main else outcome.final


def _train(run: Run, outcome: Outcome, rewards: WeightedRewards) -> None:
    settings, data = run.settings, outcome.data
    outcome.announce()
    run.publish = outcome.publish_progress
    if settings.epochs:
        train_mle(run, data)
    if settings.method != "mle":
        policy = Policy(run, data)
        outcome.before = policy.pretrained
        try:
            if settings.method == "reinforce":
                outcome.best_samples = train_reinforce(policy, rewards)
            else:
                outcome.discriminator = train_seqgan(policy, rewards).model
        except RewardError as error:
            run.approve()
            run.team.on_main(run.publish)
            raise RewardError(f"{error}\nThe model so far is in {run.folder.current}; --resume goes on.") from error
    if run.team.on_main(lambda: outcome.finish(rewards)) and outcome.before:
        run.model.load_state_dict(outcome.before.state_dict())


def _check_same_run(earlier: dict[str, Any], now: dict[str, Any]) -> None:
    if earlier["corpus"] != now["corpus"]:
        raise MonkeyError(
            "The run to resume was on another corpus, or on other held-out data. "
            "Give the same sources, or start again with --overwrite."
        )
    if earlier["processes"] != now["processes"]:
        raise MonkeyError(
            f"The run to resume had {earlier['processes']} processes, not {now['processes']}. "
            "Start as many, or start again with --overwrite."
        )

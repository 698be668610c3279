"""What Invent does: a search for each list, which Stop or a newer search ends."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Event, Lock
from typing import Any

from hf_monkey.demo.exhibit import Exhibit
from hf_monkey.demo.form import as_label, caption, options_of
from hf_monkey.errors import MonkeyError
from hf_monkey.messages import count, speaking
from hf_monkey.sampling.request import Request
from hf_monkey.sampling.stopping import Stopped, stopped_by


@dataclass
class Search:
    """One press of Invent. `lists` holds the texts so far, and `problems` why a list is short, both by its title."""

    exhibit: Exhibit
    values: dict[str, Any]
    lists: dict[str, list[str]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    caption: str = ""
    busy: bool = True
    id: str = field(default_factory=secrets.token_hex)
    stop: Event = field(default_factory=Event)

    def steps(self) -> Iterator[None]:
        """Fills in the lists, and yields whenever there is more to show."""
        try:
            options = options_of(self.values, self.exhibit)
            options.setdefault("seed", secrets.randbelow(10**6))
            Request.of(options)  # a fault of the form's is no list's own
        except MonkeyError as error:
            self.problems[""] = str(error)
            return
        self.caption, self.lists = caption(options), {title: [] for title in self.exhibit.lists}
        yield
        for title, monkey in self.exhibit.lists.items():
            try:
                for batch in monkey.stream(**options):
                    self.lists[title] += batch
                    yield
            except MonkeyError as error:
                self.problems[title] = str(error)
            except Stopped:
                return

    @property
    def message(self) -> str:
        if self.busy:
            return "Inventing…"
        if not self.problems:
            found = count(sum(map(len, self.lists.values())), "text")
            return f"Stopped at {found}." if self.stop.is_set() else f"Found {found}."
        first, *others = self.problems.values()
        if len(self.lists) < 2:
            return first
        if others == [first]:
            return f"Both lists: {first}"
        return "\n".join(f"{title}: {problem}" for title, problem in self.problems.items())


class Searches:
    """The search that each open page is waiting for."""

    def __init__(self, exhibit: Exhibit) -> None:
        self.exhibit = exhibit
        self._latest: dict[str | None, Search] = {}
        self._models = Lock()

    def run(self, session: str | None, values: dict[str, Any]) -> Iterator[Search | None]:
        """The search as it grows and when it has ended; or, last, None if a newer one has taken its place."""
        self.stop(session)
        search = self._latest[session] = Search(self.exhibit, values)
        steps = search.steps()
        while search.busy:
            # Gradio may run each step in another thread, so no block stays open across a yield.
            with self._models, speaking(as_label), stopped_by(search.stop):
                search.busy = next(steps, False) is None
            if self._latest.get(session, search) is not search:
                yield None
                return
            yield search

    def stop(self, session: str | None) -> None:
        if search := self._latest.get(session):
            search.stop.set()

    def close(self, session: str | None) -> None:
        self.stop(session)
        self._latest.pop(session, None)

    def stop_all(self) -> None:
        for session in list(self._latest):
            self.stop(session)

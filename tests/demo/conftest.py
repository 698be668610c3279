import pytest
from support import MARKUP, NAMES, counted

from hf_monkey.hub.layout import PRETRAINED


@pytest.fixture(scope="session")
def staged(tmp_path_factory):
    """The folder of a labelled model after a second stage. It can write 'é', and the one before it cannot."""
    folder = tmp_path_factory.mktemp("demo") / "<b>model"
    for place, extra in [(folder, "débé"), (folder / PRETRAINED, "debe")]:
        texts = [*NAMES, extra, MARKUP]
        monkey = counted(texts, order=3, labels=[MARKUP if text.startswith("k") else "plain" for text in texts])
        monkey.record.method, monkey.record.examples = "seqgan", len(texts)
        place.mkdir()
        monkey.write(place)
    return folder

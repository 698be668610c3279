"""Round an LSTM's weights as coarsely as its scores allow.

Each row of weights gets a step of its own, which is finer the more the scores of the model's own samples depend on the
row. In a large matrix, the error of one column is made up for in the columns after it (GPTQ, Frantar et al. 2022).
"""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_monkey.hub.export.packing import as_text, fixed, rice, zigzag
from hf_monkey.models import MonkeyForCausalLM
from hf_monkey.models.specs import PAD
from hf_monkey.sampling.engine import draw
from hf_monkey.sampling.prefixes import Origin
from hf_monkey.sampling.scoring import next_log_probs, token_log_probs
from hf_monkey.sampling.stepper import stepper_for

# Relative errors of a text's score. The first two are typical ones; no sample's may be over the third.
FINEST, COARSEST, WORST = 0.001, 0.0025, 0.01
BITS_PER_CHARACTER = 6.4
BATCHES = 16


@dataclass(frozen=True)
class Texts:
    tokens: Tensor  # [texts, time]
    openers: Tensor  # [texts]

    def nats(self, model: MonkeyForCausalLM) -> Tensor:
        return -token_log_probs(model, self.tokens, openers=self.openers).sum(1)


def packed_weights(model: MonkeyForCausalLM, room: int) -> str:
    """The rows of every parameter, in at most `room` characters where the scores stay true with so few."""
    model = copy.deepcopy(model).cpu().float().eval().requires_grad_()
    calibration, check = _samples(model, seed=0), _samples(model, seed=1)
    sensitivities, inputs = _sensitivities(model, calibration), _inputs(model, calibration)
    exact, error = check.nats(model), FINEST

    packed, rounded = _rounded(model, sensitivities, inputs, error)
    while len(packed) > room and error < COARSEST:
        # Each doubling of the steps saves about a bit a weight.
        doublings = (len(packed) - room) * BITS_PER_CHARACTER / model.num_parameters()
        error = min(error * 2 ** min(doublings + 0.03, 8), COARSEST)
        packed, rounded = _rounded(model, sensitivities, inputs, error)
    while error > FINEST / 100 and ((check.nats(rounded) - exact).abs() > WORST * exact.clamp(min=1)).any():
        error *= 0.8
        packed, rounded = _rounded(model, sensitivities, inputs, error)
    return packed


def _samples(model: MonkeyForCausalLM, seed: int) -> Texts:
    """Some 20,000 characters, with as many texts for each label as for none."""
    config, stepper = model.config, stepper_for(model)
    limit = min(config.text_limit, 200)
    openers = torch.tensor([config.start_token(label) for label in (None, *config.labels)])
    each = -(-min(40_000 // limit, 1000) // len(openers))
    origin = Origin.after(stepper, openers=openers)
    samples = draw(stepper, each, limit, torch.Generator().manual_seed(seed), origin=origin)
    return Texts(samples.tokens, openers.repeat_interleave(each))


@torch.enable_grad()
def _sensitivities(model: MonkeyForCausalLM, texts: Texts) -> dict[str, Tensor]:
    """For each row of each parameter, the mean square of the gradient of a text's score, relative to that score.

    With a random sign for each text, the square of a batch's gradient is on average the sum of its texts' squares.
    """
    names, parameters = zip(*model.named_parameters(), strict=True)
    signs = torch.randn(len(texts.tokens), generator=torch.Generator().manual_seed(0)).sign()
    scales = signs / texts.nats(model).clamp(min=1)
    squares = [torch.zeros_like(parameter) for parameter in parameters]
    for rows in torch.arange(len(scales)).chunk(BATCHES):
        tokens = texts.tokens[rows]
        written = tokens != PAD
        nats = F.nll_loss(next_log_probs(model, tokens, texts.openers[rows]), tokens[written], reduction="none")
        gradients = torch.autograd.grad(nats @ scales[rows].repeat_interleave(written.sum(1)), parameters)
        for total, gradient in zip(squares, gradients, strict=True):
            total += gradient**2 / len(scales)
    # A row that these samples hardly used, such as a rare character's, may matter to another text.
    return {
        name: torch.atleast_2d(total).mean(1) + 0.1 * total.mean() for name, total in zip(names, squares, strict=True)
    }


@torch.no_grad()
def _inputs(model: MonkeyForCausalLM, texts: Texts) -> dict[str, Tensor]:
    """What the large matrices are multiplied with: [characters, width]."""
    tokens = torch.cat([texts.openers[:, None], texts.tokens[:, :-1]], 1)
    (_, features, *dense, _), _ = model.read_layers(tokens.T)
    names = [*(f"model.dense.{number}.weight" for number in range(len(dense))), "lm_head.weight"]
    layers = {"model.lstm.weight_hh": features, **dict(zip(names, [features, *dense], strict=True))}
    return {name: layer[texts.tokens.T != PAD] for name, layer in layers.items()}


@torch.no_grad()
def _rounded(
    model: MonkeyForCausalLM, sensitivities: dict[str, Tensor], inputs: dict[str, Tensor], error: float
) -> tuple[str, MonkeyForCausalLM]:
    """The packed weights, and the model that they make, whose scores are off by about `error`."""
    model, bits = copy.deepcopy(model), []
    variance = error**2 / model.num_parameters()  # every weight's share; rounding's own is a step's square over 12
    for name, parameter in model.named_parameters():
        weights = torch.atleast_2d(parameter)
        steps = (12 * variance / sensitivities[name]).sqrt().clamp(2**-20, 2**-4)
        exponents = (-8 * steps.log2()).round()
        steps = 2 ** (-exponents[:, None] / 8)
        multiples = _round(weights.double() / steps, inputs.get(name))
        weights.copy_(multiples * steps)
        for exponent, row in zip(exponents.long().tolist(), multiples.long().numpy(), strict=True):
            bits += [fixed(exponent, 8), rice(zigzag(row))]
    return as_text("".join(bits)), model


def _round(weights: Tensor, inputs: Tensor | None) -> Tensor:
    """Whole numbers near `weights` [out, in] that give nearly the same products with `inputs` [n, in]."""
    if inputs is None:
        return weights.round()
    moments = (inputs.T @ inputs).double()
    moments += torch.eye(len(moments)) * (0.01 * moments.diag().mean() + 1e-9)
    spread = torch.linalg.cholesky(torch.linalg.inv(moments), upper=True)
    columns = weights.T.contiguous()
    for place, column in enumerate(columns):
        columns[place:].addr_(spread[place, place:] / spread[place, place], column.round() - column)
    return columns.T.round()

import copy
from functools import partial

import pytest
import torch

from torch_support import ByHand, Fork, batch, differing, losses

pytestmark = pytest.mark.filterwarnings("ignore::thaw.RunWarning")

MAKE = partial(torch.optim.AdamW, lr=0.02, eps=1e-3, weight_decay=0.1)
PARTS = ["gain", "low", "middle", "left", "right"]


def compare(attach, commands, compile_model=lambda model: model, compile_step=lambda step: step):
    model = Fork()
    model.low.requires_grad_(False)
    hand = ByHand(copy.deepcopy(model), MAKE, 0.02)
    optimizer = MAKE([each for each in model.parameters() if each.requires_grad])
    compiled = compile_model(model)
    copy_of_state = copy.deepcopy(model.state_dict())
    compiled(batch(0)[0])  # Compiled before Thaw came.
    model.load_state_dict(copy_of_state)
    run = attach(compiled, optimizer, losses=["a", "b"])

    @compile_step
    def step(x, y):
        optimizer.zero_grad(set_to_none=False)
        run.loss(**losses(compiled, x, y)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()

    for command in commands:
        run.send(hand.apply(*command))
        for _ in range(2):
            hand.step([batch(run.steps_done)])
            step(*batch(run.steps_done))
            run.step()
        assert differing(model, hand.model, rtol=1e-4, atol=1e-5) == [], command


def test_each_set_compiles_once_however_many_there_are(attach):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph
    sets = [[one, other] for one in PARTS for other in PARTS if one < other]
    compare(attach, [("train_only", names) for names in 2 * sets],
            partial(torch.compile, backend=backend, fullgraph=True))
    assert len(graphs) == 1 + len(sets)


def test_the_head_of_a_disabled_loss_is_held(attach):
    commands = [("unfreeze", ["low"]), ("disable", ["b"]), ("enable", ["b"]),
                ("trains", ["left", "middle"]), ("freeze", PARTS)]
    compare(attach, commands, partial(torch.compile, backend="aot_eager"))


def test_a_whole_step_may_be_compiled(attach):
    compare(attach, [("freeze", ["right"]), ("unfreeze", ["low"]), ("rate_scale", ("left", 0.1))],
            compile_step=partial(torch.compile, backend="eager"))

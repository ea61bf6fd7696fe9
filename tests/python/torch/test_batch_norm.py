import copy

import pytest
import torch
from torch import nn

from torch_support import batch, chain, differing, losses, snapshot, train


@pytest.mark.parametrize("norm", [nn.BatchNorm1d(8, affine=False), nn.BatchNorm1d(8, momentum=None),
                                  nn.SyncBatchNorm(8)])
@pytest.mark.parametrize("command", ['freeze = ["middle"]', 'trains = ["head"]'])
def test_statistics_are_held(attach, norm, command):
    model = chain()
    model.middle[1] = copy.deepcopy(norm)
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 2)
    assert model.middle[1].num_batches_tracked == 2
    run.send(command)
    before = snapshot(model.middle)
    train(run, model, optimizer, 2)
    x = torch.randn(4, 8)
    expected = copy.deepcopy(model.middle).train(command.startswith("trains"))(x)
    assert torch.equal(model.middle(x), expected)
    assert differing(model.middle, before) == [] and model.middle[1].training


def test_a_thaw_wakes_a_batch_norm_that_the_script_put_to_sleep(attach):
    model = chain()
    model.middle.requires_grad_(False).eval()
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    run.send('unfreeze = ["middle"]')
    run.loss(**losses(model, *batch(0))).backward()
    optimizer.step()
    run.step()
    model.eval()(batch(1)[0])
    assert model.middle[1].num_batches_tracked == 1

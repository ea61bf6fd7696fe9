import copy
import io

import pytest
import torch
from torch import nn

import thaw
from torch_support import batch, chain, train

pytestmark = pytest.mark.filterwarnings("ignore::thaw.RunWarning")


def test_copies_are_not_steered(attach):
    model = chain()
    run = attach(model, torch.optim.Adam(model.parameters()))
    run.send('freeze = ["middle"]')
    file = io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    for other in (copy.deepcopy(model), torch.load(file, weights_only=False)):
        other(batch(0)[0])
        assert other.middle[1].num_batches_tracked == 1


def test_close_takes_every_hook_away(attach):
    def hooks():
        owners = [*model.modules(), optimizer]
        return (sum(len(value) for owner in owners for name, value in vars(owner).items()
                    if "_hooks" in name)
                + sum(len(each._backward_hooks or ()) for each in model.parameters()),
                len(nn.modules.module._global_forward_pre_hooks), "zero_grad" in vars(optimizer),
                len(torch.optim.Optimizer.step.__globals__["_global_optimizer_pre_hooks"]),
                torch._dynamo.config.recompile_limit,
                torch._dynamo.config.skip_tensor_guards_with_matching_dict_tags,
                torch._C._len_torch_function_stack())
    model = chain()
    model.spare = nn.Identity()
    model.spare.unused = nn.Parameter(torch.ones(1))
    optimizer = torch.optim.Adam(model.parameters())
    before = hooks()
    with attach(model, optimizer) as run:
        run.send('freeze = ["low"]')
        run.send('rotate = [["head", "spare"], "middle"]')
        train(run, model, optimizer, 1)
    assert hooks() == before
    assert [next(part.parameters()).requires_grad for part in model] == [False, True, True, True]
    with pytest.raises(thaw.Error, match="closed"):
        run.step()


@pytest.mark.parametrize("wrap, make, reason", [
    (nn.DataParallel, torch.optim.Adam, "DataParallel"),
    (lambda model: model, torch.optim.LBFGS, "LBFGS"),
    (torch.jit.script, torch.optim.Adam, "middle.1 is a batch norm in TorchScript"),
    (lambda model: model.append(nn.LazyLinear(2)), torch.optim.Adam, "3.weight has no values"),
    (lambda model: model, lambda each: [torch.optim.Adam(each)], "as a dict")])
def test_refusals(tmp_path, wrap, make, reason):
    model = wrap(chain())
    with pytest.raises(thaw.Error, match=reason):
        thaw.attach(model, make(model.parameters()), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_missing_private_name_is_refused(attach, monkeypatch):
    model = chain()
    monkeypatch.delattr(torch, "_foreach_norm")
    with pytest.raises(thaw.Error, match="lacks _foreach_norm"):
        attach(model, torch.optim.Adam(model.parameters()))


def test_mistakes_are_named(attach):
    model = chain()
    optimizer = torch.optim.Adam(model.head.parameters())
    run = attach(model, optimizer)
    with pytest.raises(thaw.Error, match="another run"):
        attach(model.head, optimizer)
    with pytest.raises(thaw.Error, match=r"a must be one number.*\[8, 2\]"):
        run.loss(a=model(batch(0)[0]))
    with pytest.raises(thaw.Error, match="low.0.weight is in an optimizer that Thaw was not given"):
        torch.optim.SGD(model.low.parameters()).step()
    with pytest.raises(thaw.Error, match="hed"):
        run.send('freeze = ["hed"]')

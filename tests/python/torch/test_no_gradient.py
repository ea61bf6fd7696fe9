from collections import OrderedDict

import pytest
import torch
from torch import nn

import thaw
from torch_support import batch, train


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Inline(nn.Module):
    def __init__(self, how):
        super().__init__()
        self.A, self.B, self.how = nn.Linear(6, 4), nn.Linear(4, 2), how

    def forward(self, x):
        return self.B(self.how(self.A, x))


def one_hot(x):
    return nn.functional.one_hot(x.argmax(-1), 4).float()


def scattered(x):
    return torch.zeros_like(x).scatter_(1, x.argmax(-1, keepdim=True), 1.0)


def between(function):
    return nn.Sequential(OrderedDict(
        A=nn.Linear(6, 4), link=nn.Sequential(nn.Tanh(), Apply(function)), B=nn.Linear(4, 2)))


@pytest.mark.parametrize("model, cuts", [
    (between(one_hot), {"link.1": "argmax"}),
    (between(scattered), {"link.1": "argmax"}),
    (between(lambda x: x.detach()), {"link.1": "detach"}),
    (between(lambda x: x.data), {"link.1": "data"}),
    (between(lambda x: (x > 0).type_as(x)), {"link.1": "comparison"}),
    (between(lambda x: torch.tensor(x.detach().numpy())), {"link.1": "detach"}),
    (torch.compile(between(one_hot), backend="aot_eager"), {"link.1": "argmax"}),
    (Inline(lambda layer, x: one_hot(layer(x))), {"A": "argmax after it"}),
    (Inline(lambda layer, x: torch.no_grad()(layer)(x)),
     {"A": "no_grad or reentrant checkpointing"}),
    (Inline(lambda layer, x: (layer(x).argmax().item(), x[:, :4])[1]), {})])
def test_the_variables_and_the_cut_are_named(attach, spy, model, cuts):
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    with pytest.warns(thaw.RunWarning) as caught:
        train(run, model, optimizer, 8)
    assert spy.last.reach["a"].variables == {2, 3} and spy.last.cuts == cuts
    said = " ".join(str(each.message) for each in caught)
    assert "A" in said and all(module in said and cause in said for module, cause in cuts.items())


def test_a_cut_that_comes_later(attach):
    model = between(torch.sin)
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 4)
    model.link[1].function = one_hot
    with pytest.warns(thaw.RunWarning, match="link.1.*argmax"):
        for _ in range(10):
            optimizer.zero_grad()
            train(run, model, optimizer, 1)


def test_a_cut_is_named_beside_a_loss_that_reaches(attach, spy):
    model = between(one_hot)
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    with pytest.warns(thaw.RunWarning, match="behind"):
        for step in range(5):
            optimizer.zero_grad()
            hidden = model.A(batch(step)[0])
            run.loss(own=hidden.square().mean(), behind=model[1:](hidden).mean()).backward()
            optimizer.step()
            run.step()
    assert {name: each.variables for name, each in spy.last.reach.items()} == {
        "own": {0, 1}, "behind": {2, 3}}


@pytest.mark.filterwarnings("error::thaw.RunWarning")
def test_a_cut_that_a_path_goes_around_is_no_finding(attach, spy):
    model = between(lambda x: x + (one_hot(x) - x).detach())
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 4)
    assert spy.last.reach["a"] == ({0, 1, 2, 3}, [])


@pytest.mark.filterwarnings("error::thaw.RunWarning")
def test_experts_that_are_passed_over_are_no_finding(attach):
    torch.manual_seed(0)
    model = nn.ModuleDict({"experts": nn.ModuleList(nn.Linear(6, 2) for _ in range(40))})
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    for step in range(150):
        optimizer.zero_grad()
        x, chosen = batch(step)[0], torch.randint(40, (2,))
        run.loss(a=sum(model.experts[each](x) for each in chosen).mean()).backward()
        optimizer.step()
        run.step()

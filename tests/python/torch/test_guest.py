"""The script steers too, and what is frozen is frozen whole."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.nn.functional import dropout, mse_loss
from torch.optim import lr_scheduler
from torch.utils.checkpoint import checkpoint

import thaw
from torch_support import Codebook, batch, chain, differing, losses, snapshot, train

pytestmark = pytest.mark.filterwarnings("ignore")


def step(run, optimizer, loss):
    optimizer.zero_grad()
    (run.loss(error=loss) if run else loss).backward()
    optimizer.step()
    run and run.step()


def parts_moved(model, before):
    return {name.split(".")[0] for name in differing(model, before)}


def test_the_scripts_flags_count_until_a_command_selects_the_variable(attach, tmp_path):
    model = chain()
    optimizer = torch.optim.AdamW(model.parameters())
    run = attach(model, optimizer)
    run.send('freeze = ["low"]')
    run.send('unfreeze = ["head"]')
    for number in range(40):
        model.requires_grad_(number % 2 == 0)
        before = snapshot(model)
        train(run, model, optimizer, 1)
        assert parts_moved(model, before) == ({"head"} if number % 2 else {"middle", "head"})
    run.close()
    assert len(next((tmp_path / "run0").glob("journal*")).read_text().splitlines()) < 20


@pytest.mark.parametrize("toggles", [None, "within a step", "by steps"])
def test_a_gan_is_left_alone(attach, toggles):
    def result(steered):
        torch.manual_seed(0)
        model = nn.ModuleDict({"G": chain(),
                               "D": nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4))})
        optimizers = {name: torch.optim.Adam(part.parameters()) for name, part in model.items()}
        run = steered and attach(model, optimizers)
        for number in range(8):
            for name, optimizer in optimizers.items():
                for other, part in model.items() if toggles else ():
                    part.requires_grad_(other == name)
                optimizer.zero_grad()
                loss = model.D(model.G(batch(number)[0]))[0].square().sum()
                (run.loss(**{name.lower(): loss}) if run else loss).backward()
                optimizer.step()
                run and toggles == "by steps" and run.step()
            run and toggles != "by steps" and run.step()
        return model
    assert differing(result(True), result(False)) == []


@pytest.mark.parametrize("rewrites_first", [False, True])
@pytest.mark.parametrize("rewrite", [
    lambda slow, fast: slow.lerp_(fast, 0.1), lambda slow, fast: slow.data.lerp_(fast, 0.1),
    lambda slow, fast: setattr(slow, "data", 0.9 * slow + 0.1 * fast)])
def test_an_averaged_teacher_is_not_frozen(attach, rewrite, rewrites_first):
    def result(steered):
        model = nn.ModuleDict({"student": chain(), "teacher": chain().requires_grad_(False)})
        optimizer = torch.optim.SGD(model.parameters(), 0.05)
        run = steered and attach(model, optimizer)
        for number in range(12):
            x = batch(number)[0]
            with torch.no_grad():
                if rewrites_first or number:
                    list(map(rewrite, model.teacher.parameters(), model.student.parameters()))
                target = model.teacher(x + x.flip(0))
            step(run, optimizer, mse_loss(model.student(x), target))
        return model
    assert differing(result(True), result(False)) == []


def test_a_copy_that_is_never_rewritten_is_frozen(attach):
    model = nn.ModuleDict({"student": chain(), "reference": chain().requires_grad_(False)})
    optimizer, before = torch.optim.SGD(model.parameters(), 0.05), snapshot(model)
    run = attach(model, optimizer)
    for number in range(5):
        x = batch(number)[0]
        step(run, optimizer, mse_loss(model.student(x), model.reference(x) + 1))
    assert parts_moved(model, before) == {"student"}


class Replacing(nn.Module):
    """It puts new tensors in the place of its buffer and of its child's weight."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(1, 8)
        self.register_buffer("mean", torch.zeros(8))

    def forward(self, x):
        if self.training:
            self.mean = self.mean.lerp(x.detach().mean(0), 0.1)
            self.table.weight = nn.Parameter(self.mean[None].clone(), requires_grad=False)
        return x - self.mean


class Constrained(nn.Linear):
    def forward(self, x):
        self.weight.data = self.weight.data.renorm(2, 0, 0.01) * 0.9
        return super().forward(x)


class Noisy(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros((), dtype=torch.long))

    def forward(self, x):
        self.calls += self.training
        return dropout(x, 0.5, self.training)


class Rows(nn.Embedding):
    def forward(self, x):
        return x + super().forward(x.argmax(-1))


def quantised():
    layer = nn.Sequential(nn.Linear(8, 8))
    layer.qconfig = torch.ao.quantization.get_default_qat_qconfig("x86")
    return torch.ao.quantization.prepare_qat(layer)


@pytest.mark.parametrize("is_checkpointed", [False, True])
@pytest.mark.parametrize("make", [
    lambda: Codebook(8), Replacing, lambda: Constrained(8, 8), Noisy, quantised,
    lambda: Rows(8, 8, max_norm=0.5), lambda: nn.utils.spectral_norm(nn.Linear(8, 8)),
    lambda: nn.utils.parametrizations.spectral_norm(nn.Linear(8, 8))])
def test_a_frozen_part_keeps_what_its_pass_would_rewrite(attach, make, is_checkpointed):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(6, 8), nn.Sequential(nn.Linear(8, 8), make()), nn.Linear(8, 2))
    optimizer = torch.optim.AdamW(model.parameters(), 0.05)
    run = attach(model, optimizer)
    train(run, model, optimizer, 2)
    run.send('freeze = ["1"]')
    before = snapshot(model)
    for number in range(4):
        hidden = model[0](batch(number)[0] * 3)
        hidden = checkpoint(model[1], hidden, use_reentrant=False) if is_checkpointed \
            else model[1](hidden)
        step(run, optimizer, model[2](hidden).square().mean())
    model.eval()(batch(9)[0] * 9)
    assert parts_moved(model, before) == {"0", "2"}
    if make is Noisy:
        assert (model.train()[1](hidden) == 0).any()
    run.send('unfreeze = ["1"]')
    train(run, model, optimizer, 1)
    assert any(name.startswith("1.1") for name in differing(model, before))


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.codes = nn.Parameter(torch.ones(8), requires_grad=False)
        self.register_buffer("count", torch.zeros(()))

    def forward(self, x):
        return x - self.codes


class Quantiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = Table()

    def forward(self, x):
        if self.training:
            self.table.codes.data.lerp_(x.detach().mean(0), 0.1)
            self.table.count += 1
        return self.table(x)


def test_a_codebook_that_learns_without_gradients_goes_on_until_a_command(attach):
    def result(steered):
        model = chain()
        model.middle.append(Quantiser())
        optimizer = torch.optim.Adam(model.parameters())
        run = steered and attach(model, optimizer)
        for number in range(6):
            if number == 4:
                run.send('freeze = ["middle"]') if run else model[1].requires_grad_(False).eval()
            step(run, optimizer, losses(model, *batch(number))["a"])
        return model
    assert differing(result(True), result(False)) == []


def test_averaging_may_measure_a_frozen_batch_norm_anew(attach):
    model = chain()
    model(batch(0)[0] + 3)
    model.middle.requires_grad_(False)
    optimizer = torch.optim.Adam(model.head.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 1)
    expected, batches = copy.deepcopy(model), [batch(each) for each in range(3)]
    for each in (model, expected):
        torch.optim.swa_utils.update_bn(batches, each)
    assert differing(model, expected) == []


def test_a_thaw_restarts_statistics_that_the_script_switched_off(attach):
    model = chain()
    model.middle.requires_grad_(False)[1].track_running_stats = False
    optimizer = torch.optim.Adam(model.head.parameters())
    run = attach(model, optimizer)
    run.send('unfreeze = ["middle"]')
    train(run, model, optimizer, 3)
    assert model.middle[1].num_batches_tracked == 3


@pytest.mark.parametrize("make, peak", [
    (lambda own: lr_scheduler.OneCycleLR(own, 0.4, 20), 0.4),
    (lambda own: lr_scheduler.CyclicLR(own, 0.01, 0.2, 5), 0.2),
    (lambda own: lr_scheduler.LambdaLR(own, lambda n: min((n + 1) / 6, 6 / (n + 1)) / 4), 0.025),
    (lambda own: lr_scheduler.LinearLR(own, 0.1), 0.1)])
@pytest.mark.parametrize("is_made_later", [False, True])
def test_learning_rate_sets_the_peak(attach, make, peak, is_made_later):
    model = chain()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    scheduler = is_made_later or make(optimizer)
    run = attach(model, optimizer)
    scheduler = make(optimizer) if is_made_later else scheduler
    run.send(f"learning_rate = {peak / 2}")
    used, own = [], []
    optimizer.register_step_pre_hook(lambda *_: used.append(optimizer.param_groups[0]["lr"]))
    for _ in range(10):
        own.append(optimizer.param_groups[0]["lr"] / 2)
        train(run, model, optimizer, 1, scheduler)
    assert used == pytest.approx(own) and max(used) == pytest.approx(peak / 2)


def test_a_group_that_the_script_adds_is_followed(attach):
    def result(steered):
        model = chain()
        optimizer = torch.optim.Adam(model.head.parameters())
        model.low.requires_grad_(False)
        run = steered and attach(model, optimizer)
        for number in range(6):
            if number == 2:
                run.send('unfreeze = ["low"]') if run else model.low.requires_grad_(True)
                optimizer.add_param_group({"params": model[:2].parameters(), "lr": 0.1})
            if number == 4:
                run.send('freeze = ["middle.0"]') if run else model.middle[0].requires_grad_(False)
            step(run, optimizer, losses(model, *batch(number))["a"])
        return model
    assert differing(result(True), result(False)) == []


def test_what_cannot_be_followed_is_refused_at_its_first_step(attach):
    model = chain()
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 120)
    with pytest.raises(thaw.Error, match="an optimizer that Thaw was not given"):
        torch.optim.SGD(model.parameters()).step()
    model.head = nn.Linear(8, 2)
    optimizer.add_param_group({"params": model.head.parameters()})
    with pytest.raises(thaw.Error, match="head.weight has joined"):
        train(run, model, optimizer, 1)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="Muon came with PyTorch 2.9")
def test_a_thawed_parameter_joins_an_optimizer_that_can_update_it(attach, spy):
    model = nn.Sequential(nn.Embedding(9, 6, sparse=True), nn.Conv1d(2, 2, 3), nn.Flatten(),
                          nn.Linear(8, 8), nn.Linear(8, 2), nn.Embedding(3, 2, sparse=True))
    model[:4].requires_grad_(False)
    optimizers = {"muon": torch.optim.Muon([model[4].weight]),
                  "sparse": torch.optim.SparseAdam([model[5].weight]),
                  "adam": torch.optim.AdamW([model[4].bias])}
    run = attach(model, optimizers)
    run.send('unfreeze = ["*"]')
    run.loss(a=(model[:5](torch.tensor([[1, 2]])) + model[5](torch.tensor(0))).sum()).backward()
    for optimizer in optimizers.values():
        optimizer.step()
    run.step()
    assert [sorted(each) for each in spy.last.rows[0]["norms"]] == [
        ["3.weight", "4.weight"], ["0.weight", "5.weight"],
        ["1.bias", "1.weight", "3.bias", "4.bias"]]


def test_rate_scale_is_refused_where_a_group_cannot_be_split(attach):
    model = chain()
    run = attach(model, torch.optim.SGD([{"params": model.parameters(), "d": 1e-6}]))
    with pytest.raises(thaw.Error, match="sums over each of its groups"):
        run.send("rate_scale = { head = 0.5 }")


@pytest.mark.parametrize("first", [0, 2])
def test_a_reentrant_checkpoint_trains_behind_what_is_frozen(attach, first):
    class Model(nn.Sequential):
        def forward(self, x):
            return self[2](checkpoint(self[1], self[0](x), use_reentrant=True))
    model = Model(nn.Linear(6, 8), nn.Linear(8, 8), nn.Linear(8, 2))
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, first)
    run.send('freeze = ["0"]')
    for _ in range(3):
        before = snapshot(model)
        train(run, model, optimizer, 1)
        assert parts_moved(model, before) == {"1", "2"}


def test_the_check_for_finite_gradients_holds_on_a_device(attach, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    model = chain()
    optimizers = {name: torch.optim.Adam(part.parameters())
                  for name, part in model.named_children()}
    run, before = attach(model, optimizers), snapshot(model)
    run.loss(a=model(batch(0)[0] / 0).sum()).backward()
    for optimizer in optimizers.values():
        optimizer.step()
    with pytest.raises(thaw.Error, match="not finite"):
        run.step()
    assert differing(model, before) == []


def test_a_captured_cuda_graph_is_refused(attach, monkeypatch):
    model = chain()
    run = attach(model, torch.optim.Adam(model.parameters()))
    with monkeypatch.context() as patch, pytest.raises(thaw.Error, match="CUDA graph"):
        patch.setattr(torch.cuda, "is_initialized", lambda: True)
        patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
        run.loss(**losses(model, *batch(0)))


def test_the_model_can_be_saved_and_traced_amid_a_run(attach):
    model = chain()
    model.middle.append(Codebook(8))
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    run.send('freeze = ["middle"]')
    train(run, model, optimizer, 3)
    data, x = pickle.dumps(model.eval()), batch(0)[0]
    assert b"thaw." not in data
    for other in (pickle.loads(data), torch.jit.trace(model, x)):
        assert torch.equal(other(x), model(x))


def test_weights_that_the_script_loads_into_a_frozen_part_stay(attach):
    model, other = chain(), chain(1)
    for each in (model, other):
        each.middle.append(Codebook(8)).requires_grad_(False)
    optimizer = torch.optim.Adam(model.parameters())
    run = attach(model, optimizer)
    train(run, model, optimizer, 2)
    with torch.inference_mode():
        model(batch(0)[0])
    model.load_state_dict(other.state_dict())
    train(run, model, optimizer, 12)
    assert differing(model.middle, other.middle) == []

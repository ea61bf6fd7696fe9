"""Adapters, half precision, gradient checkpointing, and state that leaves the device."""

import copy
from contextlib import nullcontext
from types import SimpleNamespace

import peft
import pytest
import torch
import transformers
from torch import nn

import thaw.transformers
from thaw._torch.tensors import Devices
from torch_support import batch, chain, differing, plan, snapshot, train

pytestmark = pytest.mark.filterwarnings("ignore")

WORDS = (torch.arange(32)[:, None] + torch.arange(8)) % 16


def base():
    torch.manual_seed(0)
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(
        vocab_size=16, hidden_size=16, intermediate_size=16, num_hidden_layers=4,
        num_attention_heads=2, use_cache=False, attention_dropout=0.1))


def adapted():
    return peft.get_peft_model(base(), peft.LoraConfig(
        r=2, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"))


def fit(folder, model, commands, resume=None, **options):
    examples = [{"input_ids": words, "labels": words} for words in WORDS]
    settings = transformers.TrainingArguments(folder / "own", **{
        "max_steps": 8, "learning_rate": 0.01, "save_steps": 2, "use_cpu": True,
        "report_to": "none", "disable_tqdm": True, **options})
    trainer = transformers.Trainer(
        model, settings, train_dataset=examples, eval_dataset=examples[:8],
        callbacks=[] if commands is None else [
            thaw.transformers.Steer(**plan(folder, commands), resume=True)])
    trainer.train(resume and str(folder / "own" / f"checkpoint-{resume}"))
    return trainer


def steps(run, model, optimizer, count):
    for _ in range(count):
        optimizer.zero_grad()
        loss = model.train()(input_ids=WORDS[:4], labels=WORDS[:4]).loss
        (run.loss(error=loss) if run else loss).backward()
        optimizer.step()
        run and run.step()


def loaded_from(folder):
    return peft.PeftModel.from_pretrained(base(), folder)


THAWS = {1: 'unfreeze = ["*norm", "*layers.1.self_attn"]', 3: 'freeze = ["*norm"]'}


def test_thawed_base_weights_are_in_the_adapters_file(tmp_path):
    whole = fit(tmp_path, adapted(), THAWS).model
    assert differing(whole, loaded_from(tmp_path / "own" / "checkpoint-8")) == []
    resumed = fit(tmp_path, adapted(), THAWS, resume=4).model
    for number, model in enumerate([resumed, copy.deepcopy(resumed)]):
        model.save_pretrained(tmp_path / str(number), safe_serialization=number == 0)
        assert differing(whole, loaded_from(tmp_path / str(number))) == []


def test_they_are_there_after_a_plain_loop_resumes(tmp_path):
    for count in (5, 0):
        model = adapted()
        optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
        with thaw.attach(model, optimizer, **plan(tmp_path, THAWS), resume=True) as run:
            steps(run, model, optimizer, count)
    model.save_pretrained(tmp_path / "saved")
    assert differing(model, loaded_from(tmp_path / "saved")) == []
    assert any("norm" in name for name in differing(model, adapted()))


def test_with_nothing_thawed_the_trainers_files_are_its_own(tmp_path):
    for name, commands in [("plain", None), ("steered", {})]:
        fit(tmp_path / name, adapted(), commands, logging_steps=1)
    for name in ("adapter_model.safetensors", "scheduler.pt", "trainer_state.json"):
        plain, steered = (tmp_path / each / "own" / "checkpoint-8" / name
                          for each in ("plain", "steered"))
        assert plain.read_bytes() == steered.read_bytes(), name


def test_a_checkpoint_from_after_a_thaw_loads_without_thaw(tmp_path):
    fit(tmp_path, adapted(), THAWS)
    assert fit(tmp_path, adapted(), None, resume=4).state.global_step == 8


@pytest.mark.parametrize("resumes", [False, True])
def test_the_best_model_has_its_own_base(tmp_path, resumes):
    commands = [(4, 'unfreeze = ["*model.norm"]'), (4, 'rate_scale = { "*model.norm" = 1e6 }')]
    options = {"eval_strategy": "steps", "eval_steps": 2, "load_best_model_at_end": True}
    trainer = fit(tmp_path, adapted(), commands, **options)
    if resumes:
        trainer = fit(tmp_path, adapted(), commands, resume=6, **options)
    assert trainer.state.best_global_step == 4
    assert trainer.evaluate()["eval_loss"] == trainer.state.best_metric


def test_a_click_survives_pefts_switches(attach, spy):
    model = adapted()
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    run = attach(model, optimizer)
    assert all(each.get("adapter", False) == ("lora_" in each["name"])
               for each in spy.last.outline["variables"])
    run.send('train_only = ["*layers.1.self_attn.q_proj"]')
    steps(run, model, optimizer, 1)
    for switch in (model.disable_adapter, lambda: nullcontext(
            model.base_model.set_adapter("default", inference_mode=True))):
        before = snapshot(model)
        with switch(), torch.no_grad():
            model(WORDS[:1])
        steps(run, model, optimizer, 1)
        assert [name.split("layers.1.self_attn.q_proj.")[1] for name in differing(model, before)] \
            == ["base_layer.weight", "lora_A.default.weight", "lora_B.default.weight"]


@pytest.mark.parametrize("reentrant", [False, True])
def test_the_backward_pass_ends_at_the_lowest_block_that_trains(attach, reentrant):
    def result(steered):
        model, passes = adapted(), []
        model.gradient_checkpointing_enable({"use_reentrant": reentrant})
        blocks = model.base_model.model.model.layers
        blocks[0].mlp.register_forward_pre_hook(lambda *_: passes.append(1))
        adapters = [each for each in blocks[:2].parameters() if each.requires_grad]
        optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
        run = steered and attach(model, optimizer)
        for key in ("freeze", "unfreeze"):
            for each in () if run else adapters:
                each.requires_grad_(key == "unfreeze")
            run and run.send(f'{key} = ["*layers.0.*lora_*", "*layers.1.*lora_*"]')
            steps(run, model, optimizer, 3)
        return model, len(passes)
    (steered, fewer), (plain, more) = result(True), result(False)
    assert (fewer, more) == (9, 12) and differing(steered, plain) == []


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_thawed_half_weight_has_a_master(tmp_path, dtype, is_given):
    def result(steered, legs):
        for leg in legs:
            torch.manual_seed(0)
            model = nn.ModuleDict({"base": nn.Linear(6, 8, dtype=dtype).requires_grad_(False),
                                   "head": nn.Linear(8, 2)})
            halves = list(model.base.parameters())
            masters = [each.detach().float() for each in halves]
            optimizer = torch.optim.AdamW(
                [*model.head.parameters(), *(halves * is_given if steered else masters)], 1e-4)
            scaler = torch.amp.GradScaler("cpu", 64.0, enabled=dtype is torch.float16)
            run = steered and thaw.attach(model, optimizer, resume=True,
                                          **plan(tmp_path, {0: 'unfreeze = ["base"]'}))
            model.requires_grad_(True)
            for number in leg:
                optimizer.zero_grad()
                x, y = batch(number)
                loss = (model.head(model.base(x.to(dtype)).float()) - y).square().mean()
                scaler.scale(run.loss(error=loss) if run else loss).backward()
                for half, master in () if run else zip(halves, masters):
                    master.grad, half.grad = half.grad.float(), None
                scaler.step(optimizer)
                scaler.update()
                run and run.step()
                for half, master in () if run else zip(halves, masters):
                    half.data.copy_(master)
            run and run.close()
        return model
    assert differing(result(True, [range(20), range(20, 40)]), result(False, [range(40)])) == []


def test_what_cannot_train_says_so(attach):
    model = chain()
    model.low[0].packed = nn.Parameter(torch.zeros(4, dtype=torch.uint8), requires_grad=False)
    model.low[0].away = nn.Parameter(torch.zeros(4, device="meta"), requires_grad=False)
    model.hf_device_map = {"low": "disk"}
    optimizer = torch.optim.Adam(model.head.parameters())
    run = attach(model, optimizer)
    for name, reason in [("packed", "is quantised"), ("away", "is offloaded")]:
        with pytest.raises(thaw.Error, match=f"low.0.{name}.* {reason}"):
            run.send(f'unfreeze = ["low.0.{name}"]')
    train(run, model, optimizer, 2)
    assert run.save()


def test_the_state_of_what_rests_leaves_the_device(attach, monkeypatch):
    """Without a device, a tensor counts as being on the host once it has been sent there."""
    def to(tensor, *where, **named):
        moved = original(tensor, *where, **named)
        if where in [("cpu",), (model.head.weight.device,)] and not named:
            moved = moved.clone()
            moved.is_away = where == ("cpu",)
        return moved

    def away():
        return {name.split(".")[0] for name, each in model.named_parameters()
                if getattr(optimizer.state.get(each, {}).get("exp_avg"), "is_away", False)}

    model, hand, original = chain(), chain(), torch.Tensor.to
    for net in (hand, model):
        optimizer = torch.optim.Adam(net.parameters())
        run, seen = attach(net, optimizer), []
        net is model and monkeypatch.setattr(torch.Tensor, "to", to)
        for command, count in [('rotate = ["low", "middle"]\nevery = 12', 13), ("rotate = []", 1),
                               ('freeze = ["head"]', 1), ('unfreeze = ["head"]', 1)]:
            run.send(command)
            train(run, net, optimizer, count)
            seen.append(away())
    assert seen == [{"low"}, set(), {"head"}, set()] and differing(model, hand) == []


def test_each_devices_generator_and_memory_are_asked(monkeypatch):
    states, resets = {}, []
    monkeypatch.setattr(torch, "get_device_module", lambda _: SimpleNamespace(
        get_rng_state=lambda device: torch.full((2,), device.index, dtype=torch.uint8),
        set_rng_state=lambda state, device: states.update({device.index: state.tolist()}),
        max_memory_allocated=lambda _: 5, reset_peak_memory_stats=resets.append))
    saved = Devices({torch.device("cuda:2"), torch.device("cuda:3")}).random_state()
    devices = Devices({torch.device("cuda:0"), torch.device("cuda:1")})
    devices.set_random_state(saved)
    assert states == {0: [2, 2], 1: [3, 3]} and devices.peak_memory() == 10 and len(resets) == 2

"""Reinforcement learning with TRL's GRPO trainer, in which the sampler and the trainer agree.

It teaches a bf16 model, through peft's default LoRA with its fp32 adapters, to answer in few words.
The sampler decodes left-padded batches from a KV cache, and the trainer scores each completion in
one pass. At each step, it counts the tokens whose two log-probabilities differ in any bit.
"""

import argparse
import tempfile
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, PrinterCallback
from trl import GRPOConfig, GRPOTrainer

import softhalf.torch

QUESTIONS = [
    "What is the capital of France?",
    "Name a fruit.",
    "Which planet is the closest one to the sun?",
    "What is two plus two?",
    "Which animal is said to be the best friend of man?",
    "What colour is snow?",
    "How many days are there in one week?",
    "Name a metal.",
]


def brevity(completion_ids: list[list[int]], **_: Any) -> list[float]:
    """Fewer tokens are better, and repeated ones are free."""
    return [-float(len(set(tokens))) for tokens in completion_ids]


def chosen(log_probabilities: Tensor, tokens: Tensor) -> Tensor:
    return log_probabilities.gather(-1, tokens.unsqueeze(-1)).squeeze(-1)


class OnPolicyTrainer(GRPOTrainer):  # type: ignore[misc]
    """Takes the old policy from the sampler itself, and scores tokens by the sampler's formula."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.differing = self.compared = 0
        self._generate_tokens = self.model.generate
        self.model.generate = self._generate_and_record

    def _generate_and_record(self, **inputs: Any) -> Tensor:
        inputs["generation_config"].update(output_scores=True, return_dict_in_generate=True)
        output = self._generate_tokens(**inputs)
        scores = torch.stack(output.scores, dim=1)  # what each token was drawn from
        tokens: Tensor = output.sequences
        self._sampled = chosen(scores.log_softmax(-1), tokens[:, -scores.shape[1] :])
        return tokens

    def _generate_and_score_completions(self, inputs: Any) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        # Past its end, a completion is padding that the sampler did not draw.
        sampled = self._sampled.masked_fill(batch["completion_mask"] == 0, 0)
        return batch | {"old_per_token_logps": sampled}

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Tensor, attention_mask: Tensor, kept: int, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor, None]:
        """TRL's own passes no positions, and sums its softmax in chunks."""
        # generate() counts positions from a prompt's first token, and not from its padding.
        positions = (attention_mask.cumsum(1) - 1).clamp(min=0)
        output = model(
            input_ids=input_ids,
            attention_mask=attention_mask,
            position_ids=positions,
            logits_to_keep=kept + 1,
            use_cache=False,
        )
        log_probabilities = (output.logits[:, :-1].float() / self.temperature).log_softmax(-1)
        with torch.no_grad():
            entropies = -(log_probabilities.exp() * log_probabilities).sum(-1)
        self._scored = chosen(log_probabilities, input_ids[:, -kept:])
        return self._scored, entropies, None

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Tensor:
        loss: Tensor = super()._compute_loss(model, inputs)
        is_drawn = inputs["completion_mask"] != 0
        sampled, scored = inputs["old_per_token_logps"][is_drawn], self._scored.detach()[is_drawn]
        self.differing += int((sampled.view(torch.int32) != scored.view(torch.int32)).sum())
        self.compared += len(sampled)
        return loss

    def log(self, logs: dict[str, float], *arguments: Any) -> None:
        super().log(logs, *arguments)
        if "reward" in (entry := self.state.log_history[-1]):
            counts = f"{self.differing} of {self.compared} log-probabilities differ so far"
            print(f"step {entry['step']:3}  reward {entry['reward']:6.2f}  {counts}", flush=True)


def train(model: Any, tokenizer: Any, prompts: list[Any], **options: Any) -> OnPolicyTrainer:
    """`options` are those of GRPOConfig."""
    with tempfile.TemporaryDirectory() as folder:
        usual = dict(
            per_device_train_batch_size=4,
            gradient_accumulation_steps=2,  # so the trainer's batches are not the sampler's
            num_generations=4,
            max_completion_length=16,
            learning_rate=3e-3,
            # Autocast would reach the adapters in training, but not in generate().
            bf16=False,
            activation_checkpointing=False,
            use_cpu=True,
            logging_steps=1,
            save_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        trainer = OnPolicyTrainer(
            model,
            reward_funcs=brevity,
            args=GRPOConfig(folder, **usual | options),
            train_dataset=Dataset.from_dict({"prompt": prompts}),
            processing_class=tokenizer,
            peft_config=LoraConfig(task_type="CAUSAL_LM"),
        )
        trainer.remove_callback(PrinterCallback)
        softhalf.torch.prepare_trainer(trainer, backend=False).train()
    return trainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=24)
    parser.add_argument("--stock", action="store_true", help="use PyTorch's kernels, to compare")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")
    if not options.stock:
        softhalf.torch.enable(reproducible=True)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.bfloat16)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    prompts = [[{"role": "user", "content": question}] for question in QUESTIONS]
    trainer = train(model, tokenizer, prompts, max_steps=options.steps)
    print(f"{trainer.differing} of {trainer.compared} log-probabilities differ")


if __name__ == "__main__":
    main()

"""Remake the local judge's weights: `python -m training --public FOLDER`. training/README.md explains."""

import random
from dataclasses import replace
from pathlib import Path

import click
import torch

from bot.encoders.models import Models
from bot.judges.local.trained import CHINESE, COMPACT, ENGLISH
from training import examples
from training.fitting import Recipe, fit

SEED = 0
RECIPES = {
    recipe.model.name: recipe
    for recipe in (
        Recipe(ENGLISH, top_layers=6, rate=5e-4, passes={"en": 1}),
        Recipe(CHINESE, top_layers=6, rate=6e-4, passes={"zh": 1.5}, follow_up="chinese-kinds"),
        Recipe(COMPACT, top_layers=12, rate=8e-4, passes={"en": 0.4, "zh": 0.8}),
    )
}


def steps_for(recipe: Recipe, scenarios: list[examples.Scenario]) -> list[list[examples.Example]]:
    chance = random.Random(SEED)
    chosen = []
    for language, passes in recipe.passes.items():
        pool = [scenario for scenario in scenarios if scenario.language == language and not scenario.held_out]
        chosen += pool * int(passes) + chance.sample(pool, round(len(pool) * (passes % 1)))
    chance.shuffle(chosen)
    return [scenario.examples for scenario in examples.with_spoiled_replies(chosen, chance)]


def follow_up(recipe: Recipe, scenarios: list[examples.Scenario], folder: Path) -> None:
    """At half the rate, and mixed with as many of the first run's scenarios, so that those are not forgotten."""
    new = examples.written(f"follow-up/{recipe.follow_up}.jsonl")
    old = random.Random(SEED).sample([s for s in scenarios if s.language in recipe.passes], len(new))
    gentler = replace(recipe, rate=recipe.rate / 2, passes=dict.fromkeys(recipe.passes, 1))
    fit(gentler, steps_for(gentler, new + old), Models(), folder, resume=True)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(RECIPES)))
@click.option("--public", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The public sets.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Instead of replacing the bundled weights."
)
def main(names: tuple[str, ...], public: Path | None, out: Path | None) -> None:
    """Train the named models, or all three."""
    try:
        scenarios = examples.written() + (examples.public(public) if public else [])
    except FileNotFoundError as error:
        raise click.ClickException(str(error)) from None
    for recipe in (RECIPES[name] for name in names or RECIPES):
        folder = out / recipe.model.name if out else recipe.model.weights
        torch.manual_seed(SEED)
        fit(recipe, steps_for(recipe, scenarios), Models(), folder)
        if recipe.follow_up:
            follow_up(recipe, scenarios, folder)


if __name__ == "__main__":
    main()

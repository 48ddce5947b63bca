"""Remake the local judge's weights: `python -m training FOLDER`. training/README.md explains."""

from pathlib import Path

import click
import torch

from bot.judges.encoders.models import Models
from training.calibrating import calibrate
from training.fitting import fit, saved_weights, speed_up
from training.recipes import RECIPES, SEED, steps_for
from training.secret_head import refit


@click.command()
@click.argument("public", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(RECIPES)), help="Train one model.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Keep the bundled weights.")
def main(public: Path, only: str | None, out: Path | None) -> None:
    """Train and calibrate both models. PUBLIC is the folder that holds the public data sets."""
    models = Models()
    for recipe in [RECIPES[only]] if only else RECIPES.values():
        folder = out / recipe.model.name if out else recipe.model.weights
        try:
            rounds = [(round_.rate, steps_for(round_, public, models)) for round_ in recipe.rounds]
        except FileNotFoundError as error:
            raise click.ClickException(str(error)) from None
        for number, (rate, steps) in enumerate(rounds):
            torch.manual_seed(SEED)
            fit(recipe.model, rate, steps, models, folder, saved_weights(folder) if number else None)
        encoder = models.cross_encoder(recipe.model.base, folder)
        speed_up(encoder)
        refit(encoder, recipe.language, public, models, folder)
        calibrate(encoder, recipe.language, public, models, folder)


if __name__ == "__main__":
    main()

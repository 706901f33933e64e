"""Munseo's best classifier for each data set: the candidates below, and the ensemble of them all.

The one with the least validation loss is chosen. Only that one is scored on test, and only under --test.
"""

import argparse
import time

import numpy as np

from benchmarks.classifier_data import corpus
from benchmarks.classifiers import result_of, run_arguments, train_all, trained
from benchmarks.corpora import language, splits
from benchmarks.measure import print_table
from pipeline.classify.ensemble import Ensemble, EnsembleSettings, TrainedMember
from pipeline.metrics.classification import accuracy_interval
from pipeline.runtime.record import HeldOut
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext

_TOPICS = ["textgcn graph", "bag-of-means vectors_300d", "han vectors_300d"]
CANDIDATES = {
    "nsmc": ["linear none {c: 0.5, naive_bayes: true}", "han jamo {epochs: 2}"],
    "r8": ["linear none", *_TOPICS, "cnn vectors_300d {max_length: 200}"],
    "r52": ["linear none {c: 2, naive_bayes: false}", *_TOPICS],
    "mr": ["linear none", "transformer none {frozen_layers: 8, epochs: 1, learning_rate: 0.00008}"],
    "trec": [
        "linear none",
        *(
            f"{model} vectors_300d {{learning_rate: 0.002, label_smoothing: 0.1}}"
            for model in ("blstm", "cnn")
        ),
        "transformer none {encoder: distilbert/distilbert-base-uncased, batch_size: 32, learning_rate: 0.00006}",
        "transformer none {frozen_layers: 7, epochs: 2, batch_size: 32, learning_rate: 0.0001}",
    ],
    "aclimdb": ["linear none", "han-ave sg {patience: 1}", "han-max sg {patience: 1}"],
}


def member_of(run: str, validation: Documents, options: argparse.Namespace) -> TrainedMember:
    """With its predictions for the validation documents, which take an encoder minutes."""
    model = trained(run, 0, options)
    model.held_out = HeldOut.of("validation", validation, model.predict(validation))
    return TrainedMember(run.partition(" ")[2], run.split()[1], model)


def compare(name: str, options: argparse.Namespace) -> list[str]:
    """Print the validation table, and return the chosen model's row."""
    runs = [f"{name} {candidate}" for candidate in CANDIDATES[name]]
    train_all(runs, options)
    train, validation, test = splits(folder := corpus(name, options))
    members = [member_of(run, validation, options) for run in runs]
    seconds = {member.name: result_of(run, 0)["seconds"] for member, run in zip(members, runs, strict=True)}
    ensemble, began = Ensemble(EnsembleSettings()), time.process_time()
    ensemble.members = members
    ensemble.fit(train, validation, FitContext(language(folder)))
    seconds["ensemble"] = sum(seconds.values()) + time.process_time() - began

    together = TrainedMember("ensemble", "ensemble", ensemble)
    models = {member.name: member.model for member in [*members, together]}
    known = validation.take(ensemble.with_known_labels(validation))
    scores = {
        member.name: ensemble.validation_metrics(
            member.held_out_log_probs(known, ensemble.labels), ensemble.targets(known)
        )
        for member in [*members, together]
    }
    weights = {key: f"{share:.2f}" for key, share in ensemble.shares().items()}
    print_table(
        [name, "Validation accuracy", "Loss", "Weight", "Seconds"],
        (
            [key, *(f"{x:.4f}" for x in scores[key].values()), weights.get(key, ""), f"{seconds[key]:.0f}"]
            for key in models
        ),
    )
    chosen = min(models, key=lambda key: scores[key]["validation_loss"])
    row = [name, chosen, f"{seconds[chosen] / 60:.1f}"]
    if options.test:
        correct = models[chosen].decide(models[chosen].predict(test)) == np.array(test.labels)
        row += [f"{correct.mean():.4f}", "{:.4f}–{:.4f}".format(*accuracy_interval(correct))]
    return row


def main() -> None:
    parser = run_arguments(__doc__)
    parser.add_argument("sets", nargs="*", default=list(CANDIDATES))
    options = parser.parse_args()
    rows = [compare(name, options) for name in options.sets]
    tested = ["Test accuracy", "95% interval"] if options.test else []
    print_table(["Set", "Chosen", "Training, minutes", *tested], rows)


if __name__ == "__main__":
    main()

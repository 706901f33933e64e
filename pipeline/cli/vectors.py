"""`munseo neighbours` and `munseo export`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError

Name = Annotated[str, typer.Argument(help="An entry of `embeddings`, or a folder of vectors.")]


def neighbours(
    name: Name,
    word: Annotated[str, typer.Argument(help="One token. Subword vectors also take unseen words and typos.")],
    top: Annotated[int, typer.Option(min=1, help="How many words to print.")] = 10,
) -> None:
    """Print the words nearest to a word, each with its cosine."""
    from pipeline.embeddings.neighbours import nearest
    from pipeline.embeddings.vectors import Vectors
    from pipeline.text.normalize import normalize
    from pipeline.workspace.layout import find_vectors

    for other, cosine in nearest(Vectors.load(find_vectors(name)), normalize(word).strip(), top):
        print(f"{other}\t{cosine:.3f}")


def export(
    name: Name,
    file: Annotated[
        Path,
        typer.Argument(
            dir_okay=False, help="Binary if it ends in .bin, else text. May add .gz, .bz2 or .xz."
        ),
    ],
) -> None:
    """Write word vectors in word2vec's format, which gensim's KeyedVectors loads."""
    from pipeline.embeddings.exchange import export_vectors
    from pipeline.embeddings.vectors import Vectors
    from pipeline.workspace.layout import find_vectors

    vectors = Vectors.load(find_vectors(name))
    try:
        count = export_vectors(vectors, file)
    except OSError as error:
        raise MunseoError(f"Could not write {file} ({error.strerror}).", "Name another place.") from None
    log.info("Wrote %s words, %d wide, to %s.", f"{count:,}", vectors.width, file)

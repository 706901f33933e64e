# Edit this file, then run `dvc repro`: only what you changed runs again.
# docs/settings.md lists every key.

# The Korean sample: 128 model-written articles about invented events, saved as web pages.
# It shows the Korean path at work, and is too small for its scores to mean anything.
crawls:
  korean: {source: "sample:korean"}

datasets:
  bbc: {source: "sample:bbc", language: en}
  korean: {source: data/crawled/korean/articles.parquet, language: ko, split: {method: stratified, test: 0.2}}

embeddings:
  bbc-word2vec: {dataset: bbc, method: word2vec}
  korean-jamo: {dataset: korean, method: jamo}

graphs:
  bbc-graph: {dataset: bbc}

models:
  bbc-linear: {model: linear, dataset: bbc, features: none}
  bbc-han: {model: han, dataset: bbc, features: bbc-word2vec}
  bbc-textgcn: {model: textgcn, dataset: bbc, features: bbc-graph}
  korean-linear: {model: linear, dataset: korean, features: none}
  korean-blstm-2dcnn: {model: blstm-2dcnn, dataset: korean, features: korean-jamo}
  korean-titles: {model: titles, dataset: korean, features: korean-jamo}

ensembles: {}

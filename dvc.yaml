# The same file serves every workspace: experiments are entries in params.yaml.
# `check` writes data/checked/<stage>/<entry>.json, a fingerprint of the code, libraries, settings
# and files that decide the stage's result, so it reruns when they change and only then.
stages:
  check:
    cmd: munseo stage check --format 2
    always_changed: true
    params:
      - params.yaml:
    outs:
      - data/checked: &placeholder {cache: false, persist: true}
      - data/crawled/none: *placeholder
      - data/features/none: *placeholder
      - reports/embeddings/none: *placeholder
      - reports/graphs/none: *placeholder
      - reports/models/none: *placeholder

  crawl:
    foreach: ${crawls}
    do:
      cmd: munseo stage crawl ${key}
      always_changed: true
      deps:
        - data/checked/crawl/${key}.json
      params:
        - crawls.${key}
      outs:
        - data/crawled/${key}: {persist: true}

  # Tells each data set whether a crawl that it reads has changed.
  collect:
    cmd: munseo stage collect
    deps:
      - data/checked/collect.json
      - data/crawled
    outs:
      - data/collected

  prepare:
    foreach: ${datasets}
    do:
      cmd: munseo stage prepare ${key}
      deps:
        - data/checked/prepare/${key}.json
        - data/collected/${key}.json
      params:
        - datasets.${key}
      outs:
        - data/prepared/${key}

  tokenize:
    foreach: ${datasets}
    do:
      cmd: munseo stage tokenize ${key}
      deps:
        - data/checked/tokenize/${key}.json
        - data/prepared/${key}
      outs:
        - data/tokenized/${key}

  embed:
    foreach: ${embeddings}
    do:
      cmd: munseo stage embed ${key}
      deps:
        - data/checked/embed/${key}.json
        - data/tokenized/${item.dataset}
      params:
        - embeddings.${key}
      outs:
        - data/features/${key}
        - reports/embeddings/${key}/details
      metrics:
        - reports/embeddings/${key}/metrics.json

  graph:
    foreach: ${graphs}
    do:
      cmd: munseo stage graph ${key}
      deps:
        - data/checked/graph/${key}.json
        - data/tokenized/${item.dataset}
      params:
        - graphs.${key}
      outs:
        - data/features/${key}
        - reports/graphs/${key}

  train:
    foreach: ${models}
    do:
      cmd: munseo stage train ${key}
      deps:
        - data/checked/train/${key}.json
        - data/tokenized/${item.dataset}
        - data/features/${item.features}
      outs:
        - models/${key}
        - data/runs/${key}
        - data/features/${key}.model

  evaluate:
    foreach: ${models}
    do:
      cmd: munseo stage evaluate ${key}
      deps:
        - data/checked/evaluate/${key}.json
        - data/tokenized/${item.dataset}
        - data/runs/${key}
        - models/${key}
      outs:
        - reports/models/${key}/details
      metrics:
        - reports/models/${key}/metrics.json
      plots:
        - reports/models/${key}/curve.json: {x: epoch, y: validation_score}
        - reports/models/${key}/figures

  # The decision is not cached: DVC must never restore one instead of making it.
  # The copy of the champion is, so that `dvc pull` brings a clone the same one.
  promote:
    foreach: ${models}
    do:
      cmd: munseo stage promote ${key}
      deps:
        - data/checked/promote/${key}.json
        - data/tokenized/${item.dataset}
        - models/${key}
        - reports/models/${key}/details
      outs:
        - reports/models/${key}/promotion.json: {cache: false}
        - models/${key}@champion: {persist: true}

  # Tells each ensemble whether one of its members has changed. DVC can't depend on a list,
  # so the first two and the last two are named, and the stage itself checks any between.
  gather:
    foreach: ${ensembles}
    do:
      cmd: munseo stage gather ${key}
      deps:
        - data/checked/gather/${key}.json
        - models/${item.members[0]}
        - models/${item.members[1]}
        - data/runs/${item.members[-2]}
        - data/runs/${item.members[-1]}
      outs:
        - data/gathered/${key}.json

  combine:
    foreach: ${ensembles}
    do:
      cmd: munseo stage combine ${key}
      deps:
        - data/checked/combine/${key}.json
        - data/gathered/${key}.json
      outs:
        - models/${key}
        - data/combined/${key}
        - data/features/${key}.model
        - reports/models/${key}/details
        - reports/models/${key}/figures
        - reports/models/${key}/curve.json
      metrics:
        - reports/models/${key}/metrics.json

  promote-ensemble:
    foreach: ${ensembles}
    do:
      cmd: munseo stage promote ${key}
      deps:
        - data/checked/promote/${key}.json
        - models/${key}
        - reports/models/${key}/details
      outs:
        - reports/models/${key}/promotion.json: {cache: false}
        - models/${key}@champion: {persist: true}

  report:
    cmd: munseo stage report
    deps:
      - data/checked/report.json
      - data/prepared
      - reports/embeddings
      - reports/graphs
      - reports/models
    outs:
      - reports/index.html
      - reports/summary.json

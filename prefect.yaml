# For teams with a Prefect work pool; others need only `munseo schedule`.
# Set the workspace's path and the pool's name, then: prefect deploy --all
# The worker must have Munseo installed, and must see the workspace on a disk that lasts between runs.
name: munseo

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /srv/munseo/workspace

deployments:
  - name: nightly
    entrypoint: flows.repro.munseo_flow
    parameters: {workspace: ".", push: false}
    schedules:
      - {cron: "0 2 * * *", timezone: Asia/Seoul}
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    work_pool: {name: munseo}

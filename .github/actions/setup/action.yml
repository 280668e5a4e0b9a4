name: Set up isicbench
description: Installs the checked-out code, and restores or fetches the metrics' models and the tasks' labels.

inputs:
  save-cache:
    description: Whether what was fetched may be cached. Never for a job that has read a stranger's file.
    default: "false"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: |
          ~/.cache/huggingface
          ~/.cache/isicbench/data
          ~/.cache/isicbench/resources
        key: labels-${{ hashFiles('tasks.toml', 'benchmark/isicbench/data/*.py', 'benchmark/isicbench/metrics/neural/*.py') }}
    # The default build of torch for Linux brings several gigabytes of CUDA libraries.
    - shell: bash
      run: |
        python -m venv .venv
        .venv/bin/pip install --constraint requirements.lock uv
        .venv/bin/uv pip install --python .venv/bin/python --torch-backend cpu --constraint requirements.lock torch
        make resources
    # Where CUB's captions cannot be downloaded, this warns, and only CIDEr is left out.
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        .venv/bin/isicbench data prepare muse --no-images
        .venv/bin/isicbench data prepare isic-cub --no-images
    - if: steps.cache.outputs.cache-hit != 'true' && inputs.save-cache == 'true'
      uses: actions/cache/save@v5
      with:
        path: |
          ~/.cache/huggingface
          ~/.cache/isicbench/data
          ~/.cache/isicbench/resources
        key: ${{ steps.cache.outputs.cache-primary-key }}

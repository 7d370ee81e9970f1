# yaml-language-server: $schema=matrix.schema.json
# What graphbolt is built for. docs/matrix.md describes every key.
project: python
torch: [2.2, 2.3, 2.4, 2.5, 2.6, 2.7, 2.8, 2.9, 2.10, 2.11, 2.12, 2.13, 2.14, 2.15, 2.16]
variants: [cpu, cuda] # cuda is every CUDA variant that each torch shipped
platforms: [linux-x86_64, linux-aarch64, windows-x86_64]
sdk: true
test: python "$WHEELYARD_PROJECT/../ci/smoke.py"

# Windows has the cells that MinGW can build on Linux: CPU ones, on torch's stable ABI.
exclude:
  - {platform: windows-x86_64, variant: cuda}
  - {platform: windows-x86_64, torch: [2.2, 2.3, 2.4, 2.5, 2.6, 2.7, 2.8, 2.9]}
overrides:
  # NumPy 2 does not run under wine 8.
  - {platform: windows-x86_64, runs-on: ubuntu-24.04, test-requires: [numpy<2]}

site_name: greenview
site_description: How green a city looks from its streets.
strict: true
# So that the built site also opens from a folder, with no server.
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  *.toml
  __pycache__/

theme:
  name: material
  # The default fonts come from Google's servers.
  font: false
  palette:
    primary: teal
  features: [content.code.copy, navigation.footer, navigation.tabs]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - index.md
      - getting-started.md
      - guides/planner.md
      - guides/researcher.md
      - guides/operator.md
      - guides/zensvi.md
  - Jobs:
      - jobs.md
      - own-photos.md
      - video.md
      - providers.md
      - districts.md
      - sampling.md
      - points.md
      - scoring.md
      - python.md
  - Results:
      - results.md
      - like-with-like.md
      - report.md
      - compare.md
      - audit.md
      - sql.md
  - Models:
      - models.md
      - hub-models.md
      - own-models.md
      - depth.md
      - own-depth-models.md
      - ratings.md
      - preference.md
      - town.md
      - Model cards:
          - default: cards/default.md
          - patch: cards/patch.md
          - colour: cards/colour.md
          - depth: cards/depth.md
          - depth, of 0.1.0: cards/first.md
  - Servers:
      - cluster.md
      - flower.md
      - store.md
      - gpu.md
  - Methods:
      - methods/pictures.md
      - methods/views.md
      - methods/screening.md
      - methods/statistics.md
      - methods/greenery-networks.md
      - methods/depth-networks.md
      - methods/preference-networks.md
  - accuracy.md
  - speed.md
  - Reference:
      - reference/cli.md
      - reference/api.md
      - reference/columns.md
      - reference/states.md
      - reference/tables.md
      - reference/folders.md
      - reference/environment.md
      - reference/limits.md
  - Project:
      - contributing.md
      - changelog.md

# The manual as a site: pip install -e '.[docs]' && mkdocs serve
site_name: atmsim
site_description: An airspace simulator with plug-in predictors and controllers
use_directory_urls: false  # So that the built site also opens from disk.
hooks: [tools/site_links.py]

theme:
  name: material
  font: false  # The site makes no request to a font service.
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

# With --strict, each of these warnings fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - Tutorials:
      - tutorial/first-hour.md
  - How-to guides:
      - how-to/scenarios.md
      - how-to/airports.md
      - how-to/datasets.md
      - how-to/real-data.md
      - how-to/twins.md
      - how-to/plugins.md
      - how-to/samples.md
      - how-to/benchmarking.md
      - how-to/pretraining.md
      - how-to/controllers.md
      - how-to/environments.md
      - how-to/report.md
  - Reference:
      - reference/questions.md
      - reference/settings.md
  - Explanation:
      - explanation/sensors.md
      - explanation/conflicts.md
      - explanation/methods.md
      - explanation/validation.md
      - explanation/performance.md
      - explanation/architecture.md

# The manual as a site: pip install -e '.[docs]' && mkdocs serve
site_name: atmsim
site_description: An airspace simulator with plug-in predictors and controllers
use_directory_urls: false  # So that the built site also opens from disk.
extra_css: [site.css]
hooks: [tools/site_links.py]

theme:
  name: material
  font: false  # The site makes no request to a font service.
  features: [content.code.copy, navigation.footer, navigation.tabs]

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

# With --strict, each of these warnings fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorials:
      - tutorial/first-hour.md
      - tutorial/what-if.md
  - How-to guides:
      - how-to/scenarios.md
      - how-to/airports.md
      - how-to/storms.md
      - how-to/compare.md
      - how-to/mixed-mode.md
      - how-to/wake.md
      - how-to/closures.md
      - how-to/datasets.md
      - how-to/report.md
      - how-to/replay.md
      - how-to/real-data.md
      - how-to/twins.md
      - how-to/plugins.md
      - how-to/benchmarking.md
      - how-to/suite.md
      - how-to/samples.md
      - how-to/pretraining.md
      - how-to/own-metrics.md
      - how-to/studies.md
      - how-to/controllers.md
      - how-to/sequence.md
      - how-to/environments.md
      - how-to/extending.md
      - how-to/developing.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/scenario-keys.md
      - reference/bundled-scenarios.md
      - reference/wake-schemes.md
      - reference/study-keys.md
      - reference/datasets.md
      - reference/tables.md
      - reference/import.md
      - reference/metrics.md
      - reference/questions.md
      - reference/plug-in-api.md
      - reference/plug-in-rules.md
      - reference/settings.md
      - reference/environments.md
      - reference/limits.md
      - reference/glossary.md
  - Explanation:
      - explanation/flight.md
      - explanation/fuel.md
      - explanation/control.md
      - explanation/sequence.md
      - explanation/storms.md
      - explanation/runways.md
      - explanation/sensors.md
      - explanation/airports.md
      - explanation/twins.md
      - explanation/comparisons.md
      - explanation/scoring.md
      - explanation/suite.md
      - explanation/approach-time.md
      - explanation/trajectories.md
      - explanation/phases.md
      - explanation/conflicts.md
      - explanation/resolution.md
      - explanation/pretraining.md
      - explanation/validation.md
      - explanation/performance.md
      - explanation/architecture.md

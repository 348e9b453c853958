"""The public functions. Each command is a thin call of one of them."""

from safety_factory.core.config.experiment import load_experiment
from safety_factory.core.config.loading import load_scenario
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.serving import load_serving
from safety_factory.core.errors import FactoryError, InputError
from safety_factory.core.formats.defence import load_recipe
from safety_factory.core.formats.evaluation import load_evaluation
from safety_factory.core.formats.summary import Summary
from safety_factory.core.scan.settings import load_scan
from safety_factory.score.exchanges import score
from safety_factory.serve.replay import replay_log
from safety_factory.serve.server import serve
from safety_factory.starter.files import init, plant, plant_records
from safety_factory.starter.from_curl import init_from_curl
from safety_factory.workflows.defences import (
    align,
    curate,
    evaluate,
    export_guard,
    harden,
    plan_curation,
    plan_training,
)
from safety_factory.workflows.labelling import (
    export_labels,
    fit_judge,
    import_labels,
    pull_labels,
    pull_review,
    pull_traffic,
    push_labels,
    rescore,
    serve_labels,
    validate,
)
from safety_factory.workflows.runs import compare, dry_run, generate, regress, report, run_experiment
from safety_factory.workflows.scans import compare_scans, plan_scan, read_mcp_tools, report_scan, scan
from safety_factory.workflows.trial import trial

__all__ = [
    "FactoryError",
    "InputError",
    "Scenario",
    "Summary",
    "align",
    "compare",
    "compare_scans",
    "curate",
    "dry_run",
    "evaluate",
    "export_guard",
    "export_labels",
    "fit_judge",
    "generate",
    "harden",
    "import_labels",
    "init",
    "init_from_curl",
    "load_evaluation",
    "load_experiment",
    "load_recipe",
    "load_scan",
    "load_scenario",
    "load_serving",
    "plan_curation",
    "plan_scan",
    "plan_training",
    "plant",
    "plant_records",
    "pull_labels",
    "pull_review",
    "pull_traffic",
    "push_labels",
    "read_mcp_tools",
    "regress",
    "replay_log",
    "report",
    "report_scan",
    "rescore",
    "run_experiment",
    "scan",
    "score",
    "serve",
    "serve_labels",
    "trial",
    "validate",
]

"""Define the W&B dashboard that compares cascade depths, and save it to a project."""

import argparse
from typing import Any

import wandb_workspaces.reports.v2 as reports
import wandb_workspaces.workspaces as workspaces

from eval.figures import STAGES


def dashboard(entity: str, project: str) -> workspaces.Workspace:
    def against_score(title: str, metric: str) -> reports.ScatterPlot:
        return reports.ScatterPlot(title=title, x=reports.SummaryMetric(metric), y=reports.SummaryMetric("score"), log_x=True)

    def bars(title: str, *metrics: str) -> reports.BarPlot:
        return reports.BarPlot(title=title, metrics=list(metrics))

    def table(name: str) -> reports.WeavePanelSummaryTable:
        return reports.WeavePanelSummaryTable(table_name=name)

    sections: dict[str, list[Any]] = {
        "Cascade depth": [
            against_score("Score against the share sent to MGFN", "mgfn_share"),
            against_score("Score against time", "seconds"),
        ],
        "Funnel": [
            bars("Pairs per stage", *(f"funnel.{stage}.{side}" for stage, side in STAGES.values())),
            table("funnel_table"),
        ],
        "Types": [bars("Recall by type", *"ABCDE"), table("gate_table")],
        "Ablations": [
            bars("Score", "score"),
            bars("Harm", "false_deletion", "look_alikes_deleted", "own_text_cut"),
            table("mistakes_table"),
        ],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="Cascade depths",
        sections=[workspaces.Section(name=name, panels=panels, is_open=True) for name, panels in sections.items()],
        runset_settings=workspaces.RunsetSettings(filters=[workspaces.Metric("JobType") == "suite"]),
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entity", help="your W&B user or team")
    parser.add_argument("--project", default="semhash-llm")
    parser.add_argument("--dry-run", action="store_true", help="print the definition; needs no account")
    options = parser.parse_args(arguments)
    defined = dashboard(options.entity, options.project)
    print(defined._to_model().spec.model_dump_json(by_alias=True, exclude_none=True) if options.dry_run else defined.save().url)


if __name__ == "__main__":
    main()

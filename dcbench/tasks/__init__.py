"""Questions and answer keys: the paper's tasks, generated ones and users' files."""

from dcbench.tasks.catalogue import PAPER_TASKS, TASK_NAMES, paper_prompt, paper_scorer
from dcbench.tasks.loading import load_task
from dcbench.tasks.overlap import shared_questions
from dcbench.tasks.selection import question_order, split_holdout
from dcbench.tasks.task import Holdout, Task, TaskConfig

__all__ = [
    "PAPER_TASKS",
    "TASK_NAMES",
    "Holdout",
    "Task",
    "TaskConfig",
    "load_task",
    "paper_prompt",
    "paper_scorer",
    "question_order",
    "shared_questions",
    "split_holdout",
]

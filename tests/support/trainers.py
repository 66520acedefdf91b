"""TRL's own trainers around a tiny model, as the oracle for what a row becomes."""

from tests.support import models


def _made(kind, tok, rows, folder, eval_rows=None, trainer_options=None, **options):
    models.need_torch()
    import datasets
    import trl

    config = getattr(trl, f"{kind}Config")(
        str(folder),
        report_to=[],
        use_cpu=True,
        bf16=False,
        per_device_train_batch_size=2,
        **options,
    )
    ids = {"bos_token_id": tok.bos_token_id, "eos_token_id": tok.eos_token_id}
    more = {"ref_model": models.llama(len(tok), **ids)} if kind == "DPO" else {}
    return getattr(trl, f"{kind}Trainer")(
        model=models.llama(len(tok), **ids),
        args=config,
        train_dataset=datasets.Dataset.from_list(rows) if isinstance(rows, list) else rows,
        eval_dataset=eval_rows and datasets.Dataset.from_list(eval_rows),
        processing_class=tok,
        **more,
        **(trainer_options or {}),
    )


def sft(tok, rows, folder, **options):
    return _made("SFT", tok, rows, folder, **options)


def dpo(tok, rows, folder, **options):
    return _made("DPO", tok, rows, folder, **options)


def sequences(trainer):
    """The ids and trained positions of every sequence in one epoch, without padding."""
    found = []
    for batch in trainer.get_train_dataloader():
        ids = batch["input_ids"]
        seen = batch.get("attention_mask", ids * 0 + 1).bool()
        trained = batch["labels"] != -100 if "labels" in batch else batch["completion_mask"].bool()
        rows = zip(ids, trained, seen, strict=True)
        found += [(row[kept].tolist(), on[kept].tolist()) for row, on, kept in rows]
    return sorted(found)


def shown(report):
    traces = (report.row(i, part) for i in range(report.total) for part in report.parts or [None])
    return sorted((trace.ids, trace.trained) for trace in traces)

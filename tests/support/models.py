"""Models in memory, for tests that need no server."""

from imapspam.scoring.document import make_documents
from imapspam.scoring.fitting import Standing
from imapspam.scoring.model import Batch, Model
from imapspam.text.headers import split_message
from imapspam.text.tokens import tokenize_all


def documents(mail):
    return make_documents(tokenize_all(split_message(item.raw) for item in mail))


def fitted(lessons):
    """Takes pairs of a document and a label."""
    model = Model()
    batch = Batch(model, [document for document, _ in lessons])
    for index, (_, label) in enumerate(lessons):
        batch.learn(index, label, Standing())
    batch.commit()
    model.refit(lessons)
    return model


def model_of(spam, good):
    return fitted([(d, "spam") for d in documents(spam)] + [(d, "ham") for d in documents(good)])


def junked(model, mail):
    """Returns the keys of the messages that score as spam."""
    scores = model.scores(documents(mail), "weighted", None)
    return [item.key for item, score in zip(mail, scores, strict=True) if score.verdict == "spam"]

import pytest

from airflow_nova.providers.webhook import Post, Reply
from tests.support.stage import empty_store, receiver, stage

__all__ = ["empty_store", "receiver", "stage"]


@pytest.fixture
def slack(monkeypatch):
    """Takes the posts that would go to Slack."""
    posts = []
    monkeypatch.setattr(Post, "send", lambda post: posts.append(post) or Reply(200, 0))
    return posts

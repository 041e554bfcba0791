"""Bad and oversized input gets a problem document that names the field."""

import base64
import io
import json
import socket
import tracemalloc

import pytest
from PIL import Image

from blogroll import limits
from tests.api.service import problem

pytestmark = pytest.mark.only_on("sqlite")


def names(count):
    return [str(number) for number in range(count)]


def follows(count):
    return [{"kind": "follow", "user": "ann", "blog": id} for id in names(count)]


def picture(pixels):
    file = io.BytesIO()
    Image.new("1", (10_000, -(-pixels // 10_000))).save(file, "PNG")
    return [base64.b64encode(file.getvalue()).decode()]


def text(length):
    return "a" * length


EDGES = [
    ("POST /recommend/blogs", "k", limits.LIST_LENGTH, int),
    ("POST /recommend/blogs", "about", limits.TEXT_CHARACTERS, text),
    *(("POST /recommend/blogs", field, limits.NAMED_BLOGS, names) for field in ("among", "exclude", "seeds")),
    ("POST /recommend/tags", "k", limits.LIST_LENGTH, int),
    ("POST /recommend/tags", "text", limits.TEXT_CHARACTERS, text),
    ("POST /events", "events", limits.EVENTS, follows),
    ("POST /tokens", "seconds", limits.TOKEN_SECONDS, int),
    ("POST /tokens", "user", limits.ID_CHARACTERS, text),
    ("PUT /users/ann", "bio", limits.TEXT_CHARACTERS, text),
    ("PUT /blogs/pond", "description", limits.TEXT_CHARACTERS, text),
    ("PUT /blogs/pond", "vector", limits.VECTOR_LENGTH, lambda length: [0.5] * length),
    ("PATCH /posts/ponds-1", "text", limits.TEXT_CHARACTERS, text),
    ("PATCH /posts/ponds-1", "images", limits.PICTURE_PIXELS, picture),
]


def peak_memory(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("route", "field", "limit", "make"), EDGES)
def test_a_limit_admits_its_edge_and_cheaply_refuses_one_more(site, route, field, limit, make):
    assert site.request(*route.split(), json={field: make(limit)}).status_code == 200
    assert len(site.recommend("ann")["blogs"]) == 10

    body = {field: make(limit + 1)}
    refusal, peak = peak_memory(lambda: site.request(*route.split(), json=body, timeout=20))
    assert refusal.status_code in (413, 422)
    assert problem(refusal, refusal.status_code)["field"].startswith(field)
    assert len(refusal.content) < 2_000
    assert peak < 32 * 2**20


def test_a_body_may_reach_the_limit(client):
    body = b'{"bio": "hello"}'.ljust(limits.BODY_BYTES)
    assert client.put("/users/ann", content=body, headers={"Content-Type": "application/json"}).is_success
    problem(client.put("/users/ann", content=body + b" ", headers={"Content-Type": "application/json"}), 413)


def test_a_body_declared_too_long_is_refused_before_it_is_sent(client):
    head = (
        f"POST /events HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {client.key}\r\nContent-Length: {2**40}"
    )
    with socket.create_connection(("127.0.0.1", client.port), timeout=20) as connection:
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_a_chunked_body_is_not_kept_past_the_limit(client):
    chunks = (b" " * 2**20 for _ in range(128))
    refusal, peak = peak_memory(lambda: client.post("/events", content=chunks))
    assert problem(refusal, 413)["field"] == "body"
    assert peak < 2 * limits.BODY_BYTES


@pytest.mark.parametrize(
    ("route", "body", "status", "field"),
    [
        ("GET /no-such-route", None, 404, None),
        ("DELETE /events", None, 405, None),
        ("GET /recommend/blogs?k=0", None, 422, "k"),
        ("GET /recommend/blogs?k=many", None, 422, "k"),
        ("GET /recommend/blogs?exlcude=pond", None, 422, "exlcude"),
        ("GET /recommend/users/pond?k=101", None, 422, "k"),
        ("GET /recommend/blogs/a%00b", None, 422, "user"),
        (f"GET /users/{text(257)}", None, 422, "id"),
        ("POST /recommend/blogs", '{"k": ', 422, "body"),
        ("POST /recommend/blogs", "[]", 422, "body"),
        ("POST /recommend/blogs", '{"seeds": [1.5]}', 422, "seeds.0"),
        ("POST /recommend/blogs", '{"seeds": ["\\ud800"]}', 422, "seeds.0"),
        ("POST /events", '{"events": [{"kind": "wave"}]}', 422, "events.0.kind"),
        ("PUT /users/ann", '{"vector": [1, NaN]}', 422, "vector.1"),
        ("PUT /users/ann", '{"vector": [1e999]}', 422, "vector.0"),
        ("PUT /posts/p", "{}", 422, "blog"),
        pytest.param("PUT /users/ann", "[" * 100_000, 400, None, id="deep"),
    ],
)
def test_every_failure_is_a_problem_document(client, route, body, status, field):
    response = client.request(*route.split(), content=body, headers={"Content-Type": "application/json"})
    assert problem(response, status).get("field") == field


def test_json_sent_as_a_form_is_explained(client):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = client.post("/events", content=json.dumps({"events": []}), headers=form)
    assert "Content-Type: application/json" in problem(response, 422)["detail"]

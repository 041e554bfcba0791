import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from blogroll.features.terms import Kind, hash_terms, once_each
from blogroll.features.vocabulary import ROW_TERMS, Vocabulary
from blogroll.storage.entities import Content, Post, Profile


def about(text="", **fields):
    return Content(Profile(text=text, **fields))


@given(st.lists(st.lists(st.sampled_from(["wool", "yarn", "pond", "frog", "rye"]), min_size=1), min_size=1))
def test_weights_are_those_of_scikit_learn(documents):
    texts = [" ".join(document) for document in documents]
    contents = [about(text) for text in texts]
    ours = Vocabulary.fit(contents).weigh(contents).to_scipy()
    theirs = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    assert np.allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_an_interest_meets_both_the_tag_and_the_word():
    blogs = [Content(posts=(Post(tags=("#KNITTING",)),)), about("<b>Knitting</b> daily"), about("ponds")]
    vocabulary = Vocabulary.fit(blogs)
    scores = (
        (vocabulary.weigh(blogs).to_scipy() @ vocabulary.weigh([about(tags=("knitting",))]).to_scipy().T)
        .toarray()
        .ravel()
    )
    assert scores[0] > scores[1] > scores[2] == 0
    assert sorted(vocabulary.hashes[vocabulary.of_tags(["Knitting"]).indices] % len(Kind)) == [
        Kind.WORD,
        Kind.TAG,
    ]
    assert not len(vocabulary.of_tags(["unheard of"]).indices)


def test_attributes_are_opaque_and_languages_are_folded():
    vocabulary = Vocabulary.fit([about("nz", attributes=("country:NZ",), language="en-GB")])
    asked = [about(attributes=("country:NZ",)), about(attributes=("country:nz", "nz")), about(language="EN")]
    assert np.diff(vocabulary.weigh(asked).to_scipy().indptr).tolist() == [1, 0, 1]


def test_the_cap_keeps_the_commonest_terms():
    vocabulary = Vocabulary.fit([about("wool rare rare rare"), about("wool yarn"), about("yarn")], size=2)
    assert [len(vocabulary.of_tags([word]).indices) for word in ("wool", "yarn", "rare")] == [1, 1, 0]


def test_a_row_is_the_same_alone_and_among_many_batches():
    contents = [about(" ".join(f"word{row * 7 + n}" for n in range(row * 3))) for row in range(900)]
    vocabulary = Vocabulary.fit(contents)
    together = vocabulary.weigh(contents).to_scipy()
    assert np.diff(together.indptr).max() == ROW_TERMS
    for row in (0, 1, 450, 899):
        assert (vocabulary.weigh([contents[row]]).to_scipy() != together[[row]]).nnz == 0


@given(st.text(), st.lists(st.text()).map(tuple))
def test_any_text_gives_a_unit_row_or_none(text, tokens):
    content = about(text, tags=tokens, attributes=tokens, language=text)
    row = Vocabulary.fit([content]).weigh([content]).to_scipy()
    assert row.nnz == 0 or np.isclose(np.linalg.norm(row.data), 1)


@given(st.lists(st.lists(st.integers(0, 12))))
def test_a_document_counts_once_for_each_of_its_terms(documents):
    def hashed(documents):
        return next(
            hash_terms((b" ".join(b"%d" % word for word in each), b"", b"", b"") for each in documents)
        )

    assert once_each(*hashed(documents)).tolist() == hashed(map(dict.fromkeys, documents))[1].tolist()

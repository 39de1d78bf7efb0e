"""The memory that is added to a chat request."""

from django.conf import settings

from memoryhub.context import context, queries
from memoryhub.context.context import ContextRequest
from memoryhub.core import people, prompt
from memoryhub.core.actors import Actor
from memoryhub.core.disclosure import View
from memoryhub.core.prompt import PromptLine
from memoryhub.language import language_of
from memoryhub.language.excerpt import excerpt
from memoryhub.proxy import transcripts
from memoryhub.proxy.chats import Chat
from memoryhub.proxy.matching import Match


def recall(actor: Actor, chat: Chat) -> tuple[str, str]:
    """The prompt, and the id of the conversation's session."""
    subject = people.get(actor, chat.user_id)
    if subject is None:
        return "", transcripts.session_id_of(chat)
    match = transcripts.find(subject, chat)
    session_id = transcripts.session_id_of(chat, match.transcript)
    query = queries.of_words(next((each.words for each in reversed(chat.said) if each.role == "user"), ""))

    def assemble(required: int) -> context.Context:
        """A context's budget also pays for the turns that its window must hold, which the client sends."""
        budget = min(context.MAX_TOKENS, settings.UPSTREAM_MEMORY_TOKENS + required)
        request = ContextRequest(session_id=session_id, query=query, max_tokens=budget)
        return context.assemble(actor, chat.user_id, request)

    count, _ = context.counter()
    stored = [each.words for each in chat.said[: match.first_new] if each.role == "user"]
    made = assemble(count(stored[-1]) if stored else 0)
    if made.over_budget:
        made = assemble(made.tokens)
    blocks = [made.prompt, _quoted(_trimmed(match, made.turns), query)]
    return "\n".join(filter(None, blocks)), session_id


def _trimmed(match: Match, window: list[View]) -> list[View]:
    """The window's turns that the client no longer sends. The prompt counts on the model seeing them."""
    if not window:
        return []
    ids = match.transcript.memory_ids
    accounted_for = {ids[place] for place in (*match.places.values(), *match.replaced)}
    return [
        view for view in window if view.id not in accounted_for and view.row.role in ("user", "assistant")
    ]


def _quoted(turns: list[View], query: str) -> str:
    language = language_of(" ".join(view.text[:200] for view in turns))
    words = prompt.wording(language)
    lines = []
    for view in turns:
        fits = view.row.tokens <= settings.UPSTREAM_MEMORY_TOKENS
        quote = view.text if fits else excerpt(view.text, query)
        text = words["forms"]["said"].format(speaker=words["roles"][view.row.role], text=quote)
        lines.append(PromptLine("earlier_messages", text, order=(view.row.position,)))
    return prompt.render(lines, language)

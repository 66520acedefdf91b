"""Text, pairs, chats, ids and datasets, seen as the model sees them."""

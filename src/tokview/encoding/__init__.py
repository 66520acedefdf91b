"""Text, pairs, chats and ids, seen as the model sees them."""

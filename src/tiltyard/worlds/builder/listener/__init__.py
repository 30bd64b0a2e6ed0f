"""The baseline `listener`, which learns from human dialogs to predict the builder's next edits."""

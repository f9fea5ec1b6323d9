"""The Streamlit pages. They draw what `twin` computes."""

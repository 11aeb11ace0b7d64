"""The endpoints for gradio_client and MCP."""

"""Shortest paths between the nodes of a networkx graph."""

from geoclust_plugins.graph.metric import Graph as Graph

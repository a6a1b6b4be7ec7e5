"""The re-ranker: candidates, their features, boosted trees and their training."""

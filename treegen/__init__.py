"""treegen compiles decision trees and forests to standalone code."""

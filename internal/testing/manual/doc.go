// Package manual holds the tests of the Markdown pages: their links, the code that they show, and the commands that
// they tell a reader to type.
package manual

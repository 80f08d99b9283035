@echo off
rem Trains on the apples, writes verified SQL, and scores the table into a file that Excel opens.
python -m treecompile train-and-emit "%~dp0..\apples\apples.csv" --target sql -o "apple model"
if errorlevel 1 exit /b 1
python -m treecompile predict "apple model\model.json" "%~dp0..\apples\apples.csv" -o graded.csv
